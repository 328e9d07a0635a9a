"""Users' spaces: what is refused, images, and Boxes of actions."""

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces
from scipy.stats import norm
from support import KEY, final_returns, train

from outrider import Agent, InputError
from outrider.agents.methods import ADDITIONS, PARTS, build, build_for
from outrider.core.bonus import AbstractBonus
from outrider.core.convolution import Encoder
from outrider.core.images import Image
from outrider.core.policies import ClippedNormal
from outrider.core.shaper import AbstractShaper
from outrider.envs.layout import describe
from outrider.envs.task import open_task
from outrider.graph.cells import Grid
from outrider.learners import DQN
from outrider.runs.record import Protocol
from outrider.training import loop
from outrider.training.job import Job

TWO, UNIT = spaces.Discrete(2), spaces.Box(0, 1)


def picture(*shape):
    return spaces.Box(0, 255, shape, np.uint8)


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        (spaces.Text(5), TWO, "obs is a Text.*TransformObservation"),
        (spaces.Dict(a=UNIT, b=spaces.Sequence(TWO)), TWO, r"obs\['b'\] is a Sequence.*FilterObs"),
        (spaces.Graph(UNIT, None), TWO, "Graph.*TransformObservation"),
        (spaces.OneOf([TWO, UNIT]), TWO, "OneOf.*TransformObservation"),
        (picture(210, 160, 3), TWO, "100,800.*ResizeObservation"),
        (spaces.Discrete(2**30), TWO, "obs takes more.*TransformObservation"),
        (TWO, spaces.Dict(a=TWO), "Dict.*TransformAction"),
        (TWO, spaces.Box(-np.inf, np.inf), "needs bounds.*TransformAction"),
        (TWO, spaces.MultiBinary(13), "4,096.*MultiBinary.*TransformAction"),
    ],
)
def test_a_space_is_refused_by_name_with_its_wrapper(observations, actions, message):
    with pytest.raises(InputError, match=message):
        describe(observations, actions)


def test_a_learner_of_choices_refuses_a_box():
    with pytest.raises(InputError, match=r"discrete for dqn.*DiscretizeAction"):
        train("Pendulum-v1", "dqn")


@pytest.mark.parametrize(
    ("space", "shape"),
    [
        (picture(8, 6), (1, 8, 6, 1)),
        (picture(7, 7, 3), (1, 7, 7, 3)),
        (picture(3, 12, 16), (3, 12, 16, 1)),
        (picture(4, 9, 9, 3), (4, 9, 9, 3)),
        (spaces.Box(0, 1, (5, 5, 20)), (1, 5, 5, 20)),
        (spaces.Box(0, 1, (8, 8)), None),
        (spaces.Box(-np.inf, np.inf, (8, 8, 3)), None),
        (picture(3, 3, 2), None),
    ],
)
def test_what_counts_as_an_image(space, shape):
    laid_out, _ = describe(spaces.Tuple([UNIT, space]), TWO)

    assert laid_out.images == ((Image(1, shape),) if shape else ())


def test_the_encoder_is_two_convolutions():
    image = Image(0, (1, 21, 10, 3))
    encoder, x = Encoder.of(image, KEY), np.random.default_rng(0).normal(size=(2, 21, 10, 3))

    def convolved(x, layer, size, stride):
        kernel = layer.weight.reshape(*size, -1, 16)
        layout = ("NHWC", "HWIO", "NHWC")
        return jax.nn.relu(
            jax.lax.conv_general_dilated(x, kernel, stride, "VALID", None, None, layout)
        )

    # Patches of 2 x 1 pixels, and padding up to 11 of them each way.
    padded = jnp.float32(np.pad(x, [(0, 0), (0, 1), (0, 1), (0, 0)]))
    maps = convolved(
        convolved(padded, encoder.patches, (2, 1), (2, 1)), encoder.mixing, (3, 3), (2, 2)
    )
    features = encoder(jnp.float32(x).reshape(2, -1), image)
    np.testing.assert_allclose(features, maps.reshape(2, -1), atol=1e-4)


def test_an_images_cell_is_its_thumbnail():
    laid_out, _ = describe(spaces.Tuple([picture(16, 16), TWO]), TWO)
    grid, obs = Grid.over(laid_out), np.zeros(257, np.float32)
    obs[[2, 256]] = 255, 1

    cell = jax.jit(grid.coordinates)(obs)

    # One white pixel in a block of four is just under a quarter of 16 levels, or at it.
    assert cell[1] in (3, 4) and cell[-1] == 1 and np.count_nonzero(cell) == 2 and len(cell) == 65
    np.testing.assert_array_equal(jax.jit(lambda x: grid.coordinates(grid.centre(x)))(cell), cell)


class Spot(gymnasium.Env):
    """Pays for naming the half of a noisy picture that holds a bright square."""

    observation_space, action_space = picture(12, 12, 1), TWO

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        obs = self.np_random.integers(30, size=(12, 12, 1), dtype=np.uint8)
        self.side, row, column = self.np_random.integers([2, 11, 5])
        obs[row : row + 2, 6 * self.side + column :][:, :2] = 255
        return obs, {}

    def step(self, action):
        reward = float(action == self.side)
        return self.reset()[0], reward, True, False, {}


@pytest.mark.long
def test_a_picture_is_learned_through_the_encoder():
    run = train(Spot, "dqn", steps=700, seeds=2, evaluations=1)

    assert final_returns(run).min() >= 0.95
    assert run.episodes.query("step < 100")["return"].mean() < 0.65
    assert "0/network.encoders.0.patches.weight" in run.weights


def test_a_replay_of_images_is_cut_to_fit_unless_its_size_was_given():
    task = open_task(Spot)
    large = task._replace(record=open_task(lambda: resized(64)).record)

    assert build_for("dqn", task).learner.buffer_size == 100_000
    assert build_for("dqn", large).learner.buffer_size == 2**26 // 64**2
    assert build_for(Agent(DQN(buffer_size=50_000)), large).learner.buffer_size == 50_000


def resized(side, actions=TWO):
    env = Spot()
    env.observation_space, env.action_space = picture(side, side, 1), actions
    return env


BONUSES = [
    name
    for name in ADDITIONS
    if issubclass(PARTS[name], AbstractBonus)
    and not issubclass(PARTS[name], AbstractShaper)
    and name != "heuristic"
]


@pytest.mark.parametrize(
    ("method", "actions"),
    [
        ("ppo+" + "+".join(BONUSES), UNIT),
        ("td3+count+icm+re3", UNIT),
        ("scout+rnd", UNIT),
        ("dea2c", UNIT),
        ("dqn+thompson+bipars", TWO),
        ("dyna-q+ucb+rnd", TWO),
    ],
    ids=lambda x: str(x)[:12],
)
def test_every_part_fits_images_and_boxes(method, actions):
    task = open_task(lambda: resized(10, actions))
    program = Job(task, build(method), Protocol.of()).program(environments := task.environments())
    bounds = loop.Bounds(np.arange(2), np.ones(2, bool), np.int32(0), np.int32(1), np.ones(2, int))

    state, _, log = jax.eval_shape(
        lambda: loop.advance(program, loop.start(program, bounds), bounds)
    )

    assert state.obs.shape == (2, program.copies, 100) and log.shape[1:3] == state.obs.shape[:2]
    environments.close()


def test_a_clipped_normal_gives_each_bound_its_tail():
    policy = ClippedNormal(jnp.full((3, 1), 0.5), jnp.log(jnp.full((3, 1), 2.0)))
    narrow = ClippedNormal(jnp.zeros((3, 1)), jnp.zeros((3, 1)))

    logs = jax.jit(policy.log_probability)(jnp.array([[-1.0], [0.0], [1.0]]))

    own = norm(0.5, 2)
    np.testing.assert_allclose(logs, [own.logcdf(-1), own.logpdf(0), own.logsf(1)], rtol=1e-5)
    np.testing.assert_allclose(policy.entropy(), own.entropy(), rtol=1e-6)
    np.testing.assert_allclose(policy.divergence(narrow), (4 + 0.25 - 1) / 2 - np.log(2), rtol=1e-6)


class Dial(gymnasium.Env):
    """Costs the distance of the action from 0 or 10, whichever is shown."""

    observation_space, action_space = TWO, spaces.Box(0, 10, (1, 1))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = int(self.np_random.integers(2))
        return self.shown, {}

    def step(self, action):
        assert action in self.action_space
        reward = -abs(action.item() - 10 * self.shown)
        return self.reset()[0], reward, True, False, {}


@pytest.mark.parametrize(("method", "steps"), [("ppo", 12_000), ("scout", 1200), ("random", 10)])
def test_a_box_of_actions_is_learned_in_its_own_units(method, steps):
    run = train(Dial, method, steps=steps, seeds=2, evaluations=1, sampled=True)

    greedy = run.evaluations.query("mode == 'greedy'")["return"]
    assert greedy.max() < -4 if method == "random" else greedy.min() > -0.5
    assert run.policy()(1) in Dial.action_space
