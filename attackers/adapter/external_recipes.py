"""Any of TextAttack's classification recipes, or a user's, under our goal and limits."""

import ast
import inspect
from contextlib import ExitStack
from functools import reduce
from importlib import import_module
from textwrap import dedent
from types import SimpleNamespace
from typing import Any
from unittest.mock import mock_open, patch

from textsiege.attackers.adapter.goal import UntargetedClassification
from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.resource_sets import ReferenceResources, Resources
from textsiege.attackers.adapter.swaps import WordNetSwap
from textsiege.attackers.base import ResourceError
from textsiege.attackers.resources.pos import universal_tag

# What a component needs that the portable set lacks. Its stand-ins are calibrated recipe by recipe.
NEEDS = {
    "the counter-fitted word vectors": ("WordSwapEmbedding", "WordEmbeddingDistance"),
    "the Universal Sentence Encoder": ("UniversalSentenceEncoder",),
    "Flair's pickled taggers": (
        "WordSwapChangeName", "WordSwapChangeLocation", "WordSwapChangeNumber",
        "WordSwapInflections",
    ),
    "HowNet": ("WordSwapHowNet", "ChineseWordSwapHowNet"),
    "a language model from TextAttack's server": (
        "LearningToWriteLanguageModel", "Google1BillionWordsLanguageModel",
    ),
    "LanguageTool": ("LanguageTool",),
}  # fmt: skip
_SWAPS = "textattack.transformations.word_swaps"


def recipe_class(name: str) -> Any:
    """A stored file may give a `textattack:` name, so that is only looked up in a closed table."""
    module, _, attributes = name.partition(":")
    base = textattack.attack_recipes.AttackRecipe
    own = {
        key: each
        for key, each in vars(textattack.attack_recipes).items()
        if isinstance(each, type) and issubclass(each, base) and each is not base
    }
    if module != "textattack":  # a plug-in, which the config has already imported
        return reduce(getattr, attributes.split("."), import_module(module))
    if attributes not in own:
        raise ResourceError(f"it is no recipe of TextAttack. Choose from: {', '.join(sorted(own))}")
    return own[attributes]


def built(name: str, resources: Resources) -> Any:
    """The recipe's attack, built once a process. Searches share its swaps and constraints."""
    if name not in resources.recipes:
        recipe = recipe_class(name)
        portable = not isinstance(resources, ReferenceResources)
        used = _names_in(recipe.build)
        lacking = [resource for resource, components in NEEDS.items() if used & set(components)]
        if portable and lacking:
            raise ResourceError(
                f'it needs {" and ".join(lacking)}, which the "portable" set lacks. Use '
                'resources.set = "reference", or one of the built-in attacks'
            )
        with ExitStack() as stack:
            # The wheel lacks a file that this opens.
            stack.enter_context(
                patch(f"{_SWAPS}.word_swap_homoglyph_swap.open", mock_open(), create=True)
            )
            if portable:
                for stand_in in _portable_parts(resources):
                    stack.enter_context(stand_in)
            try:
                attack = recipe.build(SimpleNamespace(model=None))
            except TypeError as error:
                raise ResourceError(f"it cannot be built from a model alone ({error})") from error
        if type(attack.goal_function) is not UntargetedClassification:
            raise ResourceError(
                f"its goal is {type(attack.goal_function).__name__}, not any wrong class"
            )
        if not attack.is_black_box:
            raise ResourceError('it reads the model\'s gradients. Use the attack "gradient"')
        if portable:
            _make_portable(attack, resources)
        resources.recipes[name] = attack
    return resources.recipes[name]


def _names_in(function: Any) -> set[str]:
    """The names and attributes that the function's source uses."""
    try:
        tree = ast.parse(dedent(inspect.getsource(function)))
    except (OSError, SyntaxError):  # what it lacks then shows when it is built
        return set()
    nodes = list(ast.walk(tree))
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    return names | {node.attr for node in nodes if isinstance(node, ast.Attribute)}


def _portable_parts(resources: Resources) -> list[Any]:
    def refuse(name: str, *_: Any, **__: Any) -> None:
        raise ResourceError(
            f'it needs {name} from TextAttack\'s server, which the "portable" set lacks'
        )

    words = SimpleNamespace(words=lambda language: resources.stopwords("general"))
    return [
        patch.object(textattack.shared.utils, "download_from_s3", refuse),
        patch("nltk.download"),
        patch.dict(vars(import_module("nltk.corpus")), stopwords=words),
        patch.dict(
            vars(import_module(f"{_SWAPS}.word_swap_wordnet")),
            wordnet=SimpleNamespace(langs=lambda: ["eng"]),
        ),
    ]


def _make_portable(attack: Any, resources: Resources) -> None:
    for swap in getattr(attack.transformation, "transformations", [attack.transformation]):
        if isinstance(swap, textattack.transformations.WordSwapWordNet):
            swap._get_replacement_words = WordNetSwap(resources.wordnet())._get_replacement_words
    for limit in attack.constraints:
        if isinstance(limit, textattack.constraints.grammaticality.PartOfSpeech):
            limit._get_pos = lambda before, word, after: universal_tag(word, not before)
