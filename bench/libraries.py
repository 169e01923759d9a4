"""Keep the libraries' chatter off the terminal."""

import sys
import warnings


def silence_libraries() -> None:
    import huggingface_hub.utils
    import transformers

    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    huggingface_hub.utils.logging.set_verbosity_error()
