"""What to say about an unknown name. A wrong guess misleads, so in doubt there is none."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher

_MOST_GUESSES, _MOST_CHOICES = 3, 12

_OF_A_NUMBER = "init_mean init_stdev init_type replace_rate mutate_rate mutate_power"
_NEAT_GENES = {
    **dict.fromkeys(
        ["weight", "bias", "response", "time_constant"], f"{_OF_A_NUMBER} max_value min_value"
    ),
    **dict.fromkeys(["activation", "aggregation"], "default options mutate_rate"),
    "enabled": "default mutate_rate rate_to_true_add rate_to_false_add",
}
# The keys of neat-python's config, each with the setting that does its job, if any.
NEAT_PYTHON: dict[str, str | None] = {
    **{f"{gene}_{part}": None for gene, parts in _NEAT_GENES.items() for part in parts.split()},
    "activation_default": "activation",
    "activation_mutate_rate": "change_activation",
    "activation_options": "mixed_activations",
    "compatibility_disjoint_coefficient": "structure_coefficient",
    "compatibility_threshold": "threshold",
    "compatibility_weight_coefficient": "weight_coefficient",
    "conn_add_prob": "add_connection",
    "conn_delete_prob": "delete_connection",
    "feed_forward": "recurrent",
    "fitness_criterion": None,
    "fitness_threshold": None,
    "initial_connection": None,
    "max_stagnation": "stagnation",
    "min_species_size": None,
    "no_fitness_termination": None,
    "node_add_prob": "add_neuron",
    "node_delete_prob": None,
    "num_hidden": "hidden",
    "num_inputs": None,
    "num_outputs": None,
    "pop_size": "population",
    "reset_on_extinction": None,
    "single_structural_mutation": None,
    "species_elitism": None,
    "species_fitness_func": None,
    "structural_mutation_surer": None,
    "survival_threshold": "survival",
    "weight_init_stdev": "weight_start",
    "weight_max_value": "weight_limit",
    "weight_min_value": "weight_limit",
    "weight_mutate_power": "weight_sigma",
    "weight_mutate_rate": "weight_share",
    "weight_replace_rate": "weight_replace",
}


def hint(name: str, known: Collection[str]) -> str:
    """The end of a message about an unknown name: what was meant, the few choices, or nothing."""
    if 0 < len(guesses := _guesses(name, known)) <= _MOST_GUESSES:
        return f"; did you mean {_either(guesses)}?"
    return f"; use {_either(known)}" if 0 < len(known) <= _MOST_CHOICES else ""


def setting_hint(key: str, known: Collection[str]) -> str:
    """Like `hint`, for a dotted key, which may be one of neat-python's."""
    section, dot, last = key.rpartition(".")
    if key == "device":
        return "; it is an argument of its own, as in --device cuda"
    if last not in NEAT_PYTHON:
        return hint(key, known)
    ours = [name for name in known if name.rpartition(".")[2] == NEAT_PYTHON[last]]
    ours = [name for name in ours if name.startswith(section + dot)] or ours
    here = f"is {_either(ours)} here" if ours else "has no counterpart here"
    caveat = ", with the opposite value" if ours and last == "feed_forward" else ""
    return f"; neat-python's {last} {here}{caveat} (see the table in docs/neat-python.md)"


def _guesses(name: str, known: Collection[str]) -> list[str]:
    """The known names that `name` may stand for, with or without their section."""
    typed = _words(name)
    forms = {each: (_words(each), _words(each.rpartition(".")[2])) for each in known}
    spelt_right = {word for whole, _ in forms.values() for word in whole}

    def same(words: list[str]) -> bool:
        return "".join(words) == "".join(typed)

    def misspelt(words: list[str]) -> bool:
        return len(words) == len(typed) and all(
            given == word or (given not in spelt_right and _is_slip(given, word))
            for given, word in zip(typed, words, strict=True)
        )

    for fits in (same, misspelt):
        for form in (0, 1):
            if found := [each for each in known if fits(forms[each][form])]:
                return found
    return [each for each in known if len(name) > 2 and each.startswith(name.lower())]


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", name.lower())


def _is_slip(given: str, word: str) -> bool:
    """Whether a letter is added, lost, changed or moved: two in a long word, none in a number."""
    longest = max(len(given), len(word))
    if word.isalpha() and longest == 2:
        return given == word[::-1]
    if not word.isalpha() or longest < 3 or (given[0] != word[0] and longest < 7):
        return False
    shared = sum(block.size for block in SequenceMatcher(None, given, word).get_matching_blocks())
    return longest - shared <= (1 if longest < 9 else 2)


def _either(names: Collection[str]) -> str:
    *others, last = map(repr, names)
    return f"{', '.join(others)} or {last}" if others else last
