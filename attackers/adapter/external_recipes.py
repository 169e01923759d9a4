"""Build any of TextAttack's classification recipes, or a user's, on a set of resources."""

import ast
import inspect
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import reduce
from importlib import import_module
from io import StringIO
from textwrap import dedent
from types import SimpleNamespace
from typing import Any

from textsiege.attackers.adapter.goal import UntargetedClassification, quiet_textattack
from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.resource_sets import ReferenceResources, Resources
from textsiege.attackers.adapter.swaps import WordNetSwap
from textsiege.attackers.base import ResourceError
from textsiege.attackers.resources.wordnet import universal_tag

# What a component needs that the portable set lacks. Its stand-ins are calibrated recipe by recipe.
NEEDS = {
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
_READ_VECTORS = {"WordSwapEmbedding", "WordEmbeddingDistance"}
_SWAPS = "textattack.transformations.word_swaps"
_EMBEDDING_USERS = (
    f"{_SWAPS}.word_swap_embedding",
    "textattack.constraints.semantics.word_embedding_distance",
    "textattack.constraints.semantics.sentence_encoders.thought_vector",
)
_STOPWORDS = "textattack.constraints.pre_transformation.stopword_modification"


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


def build_recipe(name: str, resources: Resources) -> Any:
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
        if portable and used & _READ_VECTORS and resources.embedding is None:
            raise ResourceError(
                'it needs word vectors. Set resources.neighbours = "counter-fitted"'
            )
        with quiet_textattack(), ExitStack() as stack:
            for module, names in _stand_ins(resources, portable).items():
                stack.enter_context(_shadowed(module, names))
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


def _stand_ins(resources: Resources, portable: bool) -> dict[str, dict[str, Any]]:
    """By module, what TextAttack's components are given in place of their downloads.

    A recipe's `build` takes no resources, and these components take none as arguments.
    """

    def refuse(name: str, *_: Any, **__: Any) -> None:
        raise ResourceError(
            f'it needs {name} from TextAttack\'s server, which the "portable" set lacks'
        )

    # The wheel lacks a file that this swap opens.
    always: dict[str, dict[str, Any]] = {
        f"{_SWAPS}.word_swap_homoglyph_swap": {"open": lambda *_, **__: StringIO()}
    }
    if (embedding := resources.embedding) is not None:
        given = SimpleNamespace(counterfitted_GLOVE_embedding=lambda: embedding)
        always |= {module: {"WordEmbedding": given} for module in _EMBEDDING_USERS}
    if not portable:
        return always
    stopwords = SimpleNamespace(words=lambda language: resources.stopwords("general"))
    nltk = SimpleNamespace(download=lambda name: True, corpus=SimpleNamespace(stopwords=stopwords))
    wordnet = SimpleNamespace(langs=lambda: ["eng"])
    return always | {
        "textattack.shared.utils": {"download_from_s3": refuse},
        _STOPWORDS: {"nltk": nltk},
        f"{_SWAPS}.word_swap_wordnet": {"nltk": nltk, "wordnet": wordnet},
    }


@contextmanager
def _shadowed(module: str, names: dict[str, Any]) -> Iterator[None]:
    """Rebind names inside one of TextAttack's modules. NLTK itself is not touched."""
    namespace = vars(import_module(module))
    saved = {name: namespace[name] for name in names if name in namespace}
    namespace.update(names)
    try:
        yield
    finally:
        for name in names:
            del namespace[name]
        namespace.update(saved)


def _make_portable(attack: Any, resources: Resources) -> None:
    for swap in getattr(attack.transformation, "transformations", [attack.transformation]):
        if isinstance(swap, textattack.transformations.WordSwapWordNet):
            swap._get_replacement_words = WordNetSwap(resources.wordnet())._get_replacement_words
    for limit in attack.constraints:
        if isinstance(limit, textattack.constraints.grammaticality.PartOfSpeech):
            limit._get_pos = lambda before, word, after: universal_tag(word, not before)
