"""A network's outputs span a Gymnasium action space, and never leave it."""

from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium import spaces

import manyways as mw
from manyways.gym.policy import Policy, shape_of
from manyways.neat.activations import ACTIVATIONS
from manyways.neat.genes import Layout

DTYPES = ["bool", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
ONE_NUMBER = spaces.Box(-np.inf, np.inf, (1,))


def policy(actions, activations, weight=1.0):
    """Each output is its activation of the one observed number."""
    genes = [(j, -1, weight, ACTIVATIONS.index(name)) for j, name in enumerate(activations)]
    network = mw.Network(genes, Layout(1, len(genes), False))
    return Policy(network, SimpleNamespace(observation_space=ONE_NUMBER, action_space=actions))


def random_box(rng, dtype):
    shape = [(), (1,), (5,), (2, 3)][rng.integers(4)]
    if dtype.kind == "b":
        return spaces.Box(
            *(np.array(end) for end in np.sort(rng.random((2, *shape)) < 0.5, 0)), dtype=dtype
        )
    if dtype.kind == "f":
        kind = np.finfo(dtype)
        sizes = [0, kind.smallest_subnormal, kind.max, np.inf, *rng.lognormal(0, 2, 6).clip(0, 9e3)]
        ends = (rng.choice(sizes, (2, *shape)) * rng.choice([-1, 1], (2, *shape))).astype(dtype)
        low, high = np.sort(ends, axis=0)
        low, high = np.minimum(low, kind.max), np.maximum(high, kind.min)
    else:
        kind = np.iinfo(dtype)
        some = rng.integers(kind.min, kind.max, 3, dtype)
        choices = np.array([kind.min, kind.max - 1, kind.max, 0, 3, *some, *some + 1], dtype)
        low, high = np.sort(rng.choice(choices, (2, *shape)), axis=0)
    return spaces.Box(np.array(low), np.array(high), shape, dtype)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_action_is_in_its_space_and_the_ends_are_reached(dtype):
    rng = np.random.default_rng(0)
    for _ in range(60):
        box = random_box(rng, np.dtype(dtype))
        act = policy(box, rng.choice(ACTIVATIONS, box.low.size))
        for x in [0, -3e38, 3e38, 1e-45, *rng.normal(size=12)]:
            action = act([x])
            assert box.contains(action)
            assert (action.dtype, action.shape) == (box.dtype, box.shape)
            assert np.isfinite(action).all()
        act = policy(box, rng.choice(["tanh", "relu", "clamped", "identity"], box.low.size))
        assert (act([-50]) == box.low)[box.bounded_below].all()
        assert (act([50]) == box.high)[box.bounded_above].all()


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.float16, np.float64])
@pytest.mark.parametrize(
    ("low", "high", "played"),
    [(-np.inf, np.inf, [-1, 0, 1]), (5, np.inf, [5, 6, 7]), (-np.inf, 5, [3, 4, 5])],
)
def test_a_missing_bound_lies_two_from_the_other(low, high, played, dtype):
    act = policy(spaces.Box(low, high, (1,), dtype), ["clamped"])
    assert [act([x])[0] for x in (-9, 0, 9)] == played


def test_each_output_spans_the_bounds_with_its_own_range():
    act = policy(spaces.Box(-2, 2, (4,)), ["tanh", "clamped", "relu", "abs"])
    assert act([0]).tolist() == [0, 0, -2, -2]
    assert act([-0.25]) == pytest.approx([2 * np.tanh(-0.25 * 2.45), -0.5, -2, -1])


@pytest.mark.parametrize(("low", "high", "dtype"), [(-1, 1, int), (0, 1, bool), (250, 255, "u1")])
def test_whole_numbers_get_equal_shares(low, high, dtype):
    act = policy(spaces.Box(low, high, (1,), dtype), ["relu"])
    played = [int(act([x])[0]) for x in (np.arange(60) + 0.5) / 60]
    assert played == np.repeat(range(low, high + 1), 60 // (high - low + 1)).tolist()


def test_a_sigmoid_is_stretched_in_float64_and_rounded_once():
    rng = np.random.default_rng(0)
    low, high = np.sort(rng.normal(0, 3, (2, 50)).astype(np.float32), axis=0)
    act = policy(spaces.Box(low, high), ["sigmoid"] * 50)
    for x in rng.normal(size=(200, 1)):
        stretched = low + act.network(x) * (high.astype(float) - low)
        assert np.array_equal(act(x), stretched.astype(np.float32))


def test_a_discrete_action_is_the_largest_output():
    act = policy(spaces.Discrete(3, start=-1), ["relu", "abs", "square"])
    assert [act([x]) for x in (0.5, -0.5, 2)] == [-1, 0, 1]


@pytest.mark.parametrize("dtype", [np.int64, np.uint8])
def test_each_part_of_a_multidiscrete_action_is_the_largest_of_its_outputs(dtype):
    space = spaces.MultiDiscrete([[3, 1], [2, 2]], dtype, start=[[0, 4], [7, 0]])
    act = policy(space, ["relu", "abs", "square", "relu", "identity", "hat", "cube", "identity"])
    played = [act([x]) for x in (0.25, -0.5, 2)]
    assert [each.ravel().tolist() for each in played] == [[0, 4, 8, 1], [1, 4, 8, 0], [2, 4, 7, 0]]
    assert all(space.contains(each) and each.dtype == dtype for each in played)


def test_a_multibinary_action_is_on_in_the_upper_half_of_an_outputs_range():
    space = spaces.MultiBinary([2, 2])
    act = policy(space, ["sigmoid", "identity", "relu", "tanh"])
    played = [act([x]) for x in (-0.1, 0.1, 0.6)]
    assert [each.ravel().tolist() for each in played] == [[0, 0, 0, 0], [1, 1, 0, 1], [1, 1, 1, 1]]
    assert all(space.contains(each) and each.dtype == space.dtype for each in played)


class Sentence(spaces.Space):
    """Like most spaces that environments define, it does not say whether it can be flattened."""


@pytest.mark.parametrize(
    ("observations", "cause"),
    [
        (spaces.Dict(view=ONE_NUMBER, mission=Sentence()), r"\['mission'\] is a Sentence"),
        (spaces.Tuple([ONE_NUMBER, spaces.Sequence(ONE_NUMBER)]), r"\[1\] is a Sequence"),
        (spaces.Graph(ONE_NUMBER, None), " is a Graph"),
    ],
)
def test_an_observation_that_is_no_row_of_numbers_is_named(observations, cause):
    env = SimpleNamespace(observation_space=observations, action_space=ONE_NUMBER)
    with pytest.raises(mw.InputError, match=f"observation{cause}.*FilterObservation"):
        shape_of(env)


def test_nested_observations_are_counted_as_gymnasium_flattens_them():
    nested = spaces.Dict(a=spaces.Tuple([spaces.Discrete(3), ONE_NUMBER]), b=spaces.MultiBinary(2))
    env = SimpleNamespace(observation_space=nested, action_space=spaces.Discrete(4))
    assert shape_of(env) == (len(spaces.flatten(nested, nested.sample())), 4)
