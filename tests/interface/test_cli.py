import os
import shlex
import subprocess
import sys
import textwrap

import pytest

import outrider
from outrider.cli import main
from outrider.studies.progress import Progress

QUIET = ["--workers", "0", "--no-progress"]


def python(script, folder):
    (folder / "script.py").write_text(textwrap.dedent(script))
    command = [sys.executable, "script.py"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)


def test_train_report_and_evaluate(tmp_path, capsys):
    arguments = "train FrozenLake-v1 --method dyna-q --steps 4000 --seeds 2 --first-seed 5"
    settings = "--set learner.gamma=0.9 epsilon.decay=1 --set epsilon.start=1"
    out = tmp_path / "my $run"
    more = ["--env-kwarg", "is_slippery=false", "--out", str(out), *QUIET]

    assert main([*arguments.split(), *settings.split(), *more]) == 0
    printed = capsys.readouterr().out
    assert main(shlex.split(printed.partition("For figures: outrider")[2])) == 0
    assert main(["evaluate", str(out), "--episodes", "3"]) == 0

    run = outrider.load(out)
    assert run.seeds == [5, 6] and run.record.task.kwargs == {"is_slippery": False}
    assert (run.settings["learner.gamma"], run.settings["epsilon.start"]) == (0.9, 1)
    assert (out / "report.html").exists()
    assert "dyna-q" in printed and "dyna-q" in capsys.readouterr().out


def test_list_shows_every_name_and_a_methods_settings(capsys):
    assert main(["list"]) == main(["list", "gnn-irl", "--env", "Taxi-v4"]) == 0

    printed = capsys.readouterr().out
    names = ["gnn-irl-paper", "bipars", "mountain-car", "Acrobot-v1", "graph.cells.bins"]
    assert all(name in printed for name in names)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train MountianCar-v0", "The nearest is 'MountainCar-v0'"),
        ("train CartPole-v9", "The nearest is 'CartPole-v1'"),
        ("train nowhere:Env-v0", "No module named 'nowhere'"),
        ("train CartPole-v1 --env-kwarg gravty=1", "gravty"),
        ("train CartPole-v1 --method dnq", "The nearest is 'dqn'"),
        ("train CartPole-v1 --method dqn+cuont", "The nearest is 'count'"),
        ("train CartPole-v1 --method count", "as in 'dqn+count'"),
        ("train CartPole-v1 --method dqn+ucb+boltzmann", "both choose the action"),
        ("train CartPole-v1 --method dqn+count+count", "twice"),
        ("train CartPole-v1 --method dyna-q+thompson", "needs value heads"),
        ("train CartPole-v1 --method dyna-q+bipars", "differentiates a loss"),
        ("train CartPole-v1 --method random+count", "no effect"),
        ("train CartPole-v1 --method dqn+heuristic", "MountainCar-v0 alone"),
        (
            "train CartPole-v1 --method dqn --set learner.batchsize=1",
            "The nearest is 'learner.batch_size'",
        ),
        ("train CartPole-v1 --set rnd.scale=1", "needs rnd"),
        ("train CartPole-v1 --method dqn --set learner.gamma=1.5", "learner.gamma cannot be 1.5"),
        ("train CartPole-v1 --method dqn --set learner.gamma=nan", "learner.gamma cannot be"),
        ("train CartPole-v1 --method dqn --set learner.batch_size=2.5", "Expected int"),
        ("train CartPole-v1 --method dqn --set learner.loss=l1", "'squared', 'huber'"),
        ("train CartPole-v1 --method dqn --set learner.gamma", "NAME=VALUE"),
        ("train CartPole-v1 --method dqn --set learner.buffer_size=2e9", "GB of memory"),
        ("train CartPole-v1 --steps 0", "steps cannot be 0"),
        ("train CartPole-v1 --steps 5 --episodes 5", "not both"),
        ("train CartPole-v1 --seeds 0", "seeds cannot be 0"),
        ("train CartPole-v1 --measure test_episode=1", "The nearest is 'test_episodes'"),
        ("train CartPole-v1 --measure method=dqn", "has an option of its own"),
        ("train CartPole-v1 --method dqn --set learner.gamma={[]}", "learner.gamma cannot be"),
        ("compare CartPole-v1 --methods dqn dqn", "Two methods"),
        ("train CartPole-v1 --set learner.gamma=0.9", "is 'learner.exploiter.dqn.gamma'"),
        ("study gnn_irl", "The nearest is 'gnn-irl'"),
        ("study missing.toml", "no study file"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(command, message, tmp_path, capsys):
    assert main([*command.split(), "--out", str(tmp_path / "out"), *QUIET]) == 2

    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


def test_a_missing_extra_names_the_install_command(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "Box2D", None)
    for name in [name for name in sys.modules if name.startswith("gymnasium.envs.box2d")]:
        monkeypatch.delitem(sys.modules, name)

    assert main(["train", "LunarLander-v3", *QUIET]) == 2

    assert "pip install 'gymnasium[box2d]'" in capsys.readouterr().err


def test_help_names_the_arguments_and_lists_the_options_together(capsys):
    with pytest.raises(SystemExit):
        main(["train", "--help"])

    printed = capsys.readouterr().out
    assert "OPTIONS] ENV" in printed and "options options" not in printed


def test_progress_shows_a_name_as_it_is(capsys):
    with Progress(1, 1, shown=True) as progress, progress.job("[b]a:cat:b", 1) as show:
        show(1)

    assert "[b]a:cat:b: done" in capsys.readouterr().err


def test_help_imports_nothing_heavy():
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    command = [sys.executable, "-m", "outrider", "--help"]

    result = subprocess.run(command, capture_output=True, text=True, env=environment, check=True)

    assert "compare" in result.stdout and "tyro" in result.stderr
    assert not any(name in result.stderr for name in ("jaxlib", "pandas", "scipy"))


def test_a_script_needs_no_main_guard_and_may_define_its_own_classes(tmp_path):
    script = """
        import os
        import gymnasium, outrider
        from outrider.core.bonus import AbstractBonus
        from outrider.learners import DynaQ

        class Bandit(gymnasium.Env):
            observation_space = gymnasium.spaces.Discrete(1)
            action_space = gymnasium.spaces.Discrete(3, start=4)
            def reset(self, *, seed=None, options=None):
                return 0, {}
            def step(self, action):
                print("noise on standard output")
                return 0, float(action == 6), True, False, {}

        class Crash(Bandit):
            def step(self, action):
                os._exit(3)

        class Two(AbstractBonus):
            def init(self, spaces, environments, key):
                return None
            def reward(self, state, steps):
                return 0 * steps.reward + 2

        gymnasium.register("Bandit-v0", Bandit)
        envs = [Crash, "Bandit-v0", lambda: Bandit()]
        agent = outrider.Agent(DynaQ(), Two(fade=0))
        options = {"steps": 200, "seeds": 2, "block_size": 2, "evaluations": 0, "workers": 2}
        runs = outrider.compare(envs, [agent], **options)
        for env in ("Bandit-v0", "Bandit"):
            run = runs[env, "dyna-q+two"]
            print(run.policy(1)(0), run.episodes["bonus"].mean())
        print(*runs.failures, sep="\\n")
    """

    result = python(script, tmp_path)

    assert result.stdout.splitlines() == [
        "6 2.0",
        "6 2.0",
        "dyna-q+two on Crash, seeds 0, 1 failed. Its process died with status 3.",
    ], result.stderr[-2000:]
