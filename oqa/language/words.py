"""Domain-independent word lists: function words, degrees and numbers."""

from functools import cache

from oqa.kbs.text import ARTICLES, PREPOSITIONS, lemma_table


def _split_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


POSSESSIVE = "'s"
WH_WORDS = _split_words("what which who whom whose when where why how whats whos wheres whens")
BE = _split_words("is are was were be been being am re")
HAVE = _split_words("has have had having ve")
AUXILIARIES = BE | HAVE | _split_words("do does did will would can could shall should may might must ca wo ll")
DETERMINERS = ARTICLES | _split_words(
    "this that these those its his her their our my your each every all any some both"
)
PRONOUNS = _split_words(
    "i me we us you he him she it they them there one ones someone anyone anybody everyone anything"
)
CONNECTIVES = _split_words("and or but than then so if either neither nor also too still yet ever just only very such")
FUNCTION_WORDS = (
    WH_WORDS | AUXILIARIES | DETERMINERS | PRONOUNS | CONNECTIVES | PREPOSITIONS | {POSSESSIVE, "up", "out"}
)

# Words that frame a request, and have a low penalty if uncovered.
LIGHT_WORDS = _split_words(
    "name names named call called list listed give tell show find found get got know known please kind kinds type "
    "types sort sorts located situated exist exists currently current now today right exactly really actually main "
    "different distinct unique overall whole entire per belong belongs come comes go goes use uses used using thing "
    "things other else many much value amount number contain contains containing include includes among like want "
    "need see take takes took lie lies far record records mention mentions mentioning mentioned regarding entry "
    "entries stuff everything something everybody somebody"
)
UNMARKED_PLURALS = _split_words("people staff police cattle sheep fish")
GENERAL_NOUNS = _split_words("item piece row object")
NAMING_NOUNS = _split_words("name names title desc description")
PEOPLE_NOUNS = _split_words("people person staff")
KIND_WORDS = _split_words("kind kinds type types sort sorts")
LIGHT_BEFORE_OF = KIND_WORDS | {"amount", "value"}
REQUEST_OPENERS = _split_words("you u i we anyone someone anybody")

INTERMEDIATE_KIN = dict.fromkeys(("parent", "father", "mother"), "parent") | dict.fromkeys(
    ("child", "son", "daughter"), "child"
)
GENDER_NOUNS = _split_words("man men woman women boy girl")
GENDERED = dict.fromkeys(_split_words("man men boy father dad son brother husband"), "male") | dict.fromkeys(
    _split_words("woman women girl mother mom mum daughter sister wife"), "female"
)

NEGATIONS = _split_words("not no never without except excluding outside none neither nor non zero nobody")
PRESENT_WORDS = _split_words("is are does do current currently now today still")
FORMER_WORDS = _split_words("former formerly ex previous previously past was were did used")
SHARING_WORDS = _split_words("same share shares shared sharing together co alongside fellow")
EXCLUSION_WORDS = _split_words("also other else another besides too")
SUM_WORDS = _split_words("total sum combined altogether overall cumulative add")
AVERAGE_WORDS = _split_words("average mean avg")
FREQUENCY_WORDS = _split_words("common frequent popular often frequently commonly times used")

IRREGULAR_SUPERLATIVES = {
    "best": "good",
    "worst": "bad",
    "farthest": "far",
    "furthest": "far",
    "eldest": "old",
    "first": "early",
    "last": "late",
    "top": "high",
    "bottom": "low",
    "maximum": "high",
    "max": "high",
    "minimum": "low",
    "min": "low",
}
IRREGULAR_COMPARATIVES = {"better": "good", "worse": "bad", "farther": "far", "further": "far", "elder": "old"}
MORE_WORDS, LESS_WORDS = _split_words("more most"), _split_words("less least fewer fewest")
# Adjectives that name the low end of their scale.
LOW_ADJECTIVES = _split_words(
    "small little tiny short low few cheap inexpensive affordable light young new recent early soon sparse slow narrow "
    "thin shallow cold cool weak poor bad near close quiet soft easy brief rare scarce dim empty"
)
# On a scale of dates these name the later end, and the other adjectives of age the earlier.
LATER_ADJECTIVES = _split_words("young new recent late fresh modern high great large big")
TIME_ADJECTIVES = _split_words("young new recent late fresh modern old early soon ancient senior")
DURATION_ADJECTIVES = _split_words("long short brief fast quick slow")
# The fastest has the highest speed, and the lowest duration.
SPEED_ADJECTIVES = _split_words("fast quick slow")
SIZE_ADJECTIVES = _split_words("large big small little tiny")
# Adjectives that can grade any quantity.
VAGUE_ADJECTIVES = _split_words("high low great large big small little good bad")

BOUNDS = {
    "at least": ">=",
    "at most": "<=",
    "no more than": "<=",
    "not more than": "<=",
    "no less than": ">=",
    "no fewer than": ">=",
    "no later than": "<=",
    "up to": "<=",
    "on or after": ">=",
    "on or before": "<=",
    "in or after": ">=",
    "in or before": "<=",
    "prior to": "<",
    "over": ">",
    "above": ">",
    "exceeding": ">",
    "exceeds": ">",
    "exceed": ">",
    "beyond": ">",
    "after": ">",
    "since": ">=",
    "under": "<",
    "below": "<",
    "before": "<",
    "until": "<=",
    "exactly": "=",
    ">": ">",
    "<": "<",
    ">=": ">=",
    "<=": "<=",
}
TIME_BOUNDS = _split_words("before after since until prior later")
VERBS_WITH_AFTER = _split_words("look name call model take chase seek")
LOWER_BOUND_SUFFIXES, UPPER_BOUND_SUFFIXES = (
    _split_words("more higher above over later greater older up"),
    _split_words("less fewer lower below under earlier younger"),
)

_SMALL_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
NUMBER_WORDS = {word: value for value, word in enumerate(_SMALL_NUMBERS.split())} | {
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
    "forty": 40,
    "fifty": 50,
    "once": 1,
    "twice": 2,
}
ORDINALS = {"second": 2, "third": 3, "fourth": 4, "fifth": 5, "2nd": 2, "3rd": 3, "4th": 4, "5th": 5}
MULTIPLIERS = {"hundred": 1e2, "thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9, "bn": 1e9, "trillion": 1e12}
_MONTHS = "january february march april may june july august september october november december"
MONTHS = {form: number for number, name in enumerate(_MONTHS.split(), 1) for form in (name, name[:3])} | {"sept": 9}
CODE_ENDINGS = ("id", "code", "number", " no", "zip", "key")
TIME_NOUNS = _split_words("year years date dates day time month birthday")


@cache
def get_lemmas(part_of_speech: str) -> frozenset[str]:
    """Return the lemmas of `noun`, `verb`, `adj` or `adv`."""
    return frozenset(lemma_table("index")[part_of_speech])


def find_base_adjective(word: str, ending: str) -> str | None:
    """Return `big` for `biggest`, and None for `interest`."""
    if not word.endswith(ending):
        return None
    root = word.removesuffix(ending)
    undoubled = root[:-1] if root[-2:-1] == root[-1:] else ""
    forms = (root, root + "e", undoubled, root.removesuffix("i") + "y")
    return next((form for form in forms if len(form) > 2 and (form in get_lemmas("adj") or form == "soon")), None)
