"""Exported controllers really run, in Node, Mono and ONNX Runtime, and give their traces."""

import json
import shutil
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import manyways
from reference import grown, sequential
from test_neurons import SUMS, mixed, neuron

import manyways as mw
from manyways import asteroids, maze
from manyways.neat.activations import ACTIVATIONS
from manyways.neat.genes import Layout

ODD_NAMES = ['"; throw 1; //', "*/ </script>\n{{ 1 }}", "größe\u2028\\u000a 🚀", "a  b\0"]


def program(name, *arguments, cwd):
    if not shutil.which(name):
        pytest.skip(f"{name} is not on the PATH")
    done = subprocess.run([name, *arguments], cwd=cwd, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


# Each runner plays every case twice, with a reset between. It gives the outputs, and the names.
def in_node(cases, folder):
    script = ["const results = [];"]
    for number, (network, rows) in enumerate(cases):
        mw.export(network, folder / f"net-{number}.mjs")
        script.append(f"""
            import {{ Net{number} }} from "./net-{number}.mjs";
            results.push(play(Net{number}, {json.dumps(rows)}));""")
    script.append("""
        function play(Net, rows) {
          const net = new Net(), first = rows.map((row) => net.step(row));
          net.reset();
          return [[...first, ...rows.map((row) => net.step(Float64Array.from(row)))], Net.inputs];
        }
        console.log(JSON.stringify(results));""")
    (folder / "main.mjs").write_text("".join(script))
    return json.loads(program("node", "main.mjs", cwd=folder))


def in_mono(cases, folder):
    calls = []
    for number, (network, rows) in enumerate(cases):
        mw.export(network, folder / f"net-{number}.cs")
        np.float32(rows).tofile(folder / f"{number}.bin")
        calls.append(
            f"var n{number} = new Net{number}();"
            f" Play({number}, n{number}.Step, n{number}.Reset, Net{number}.Inputs);"
        )
    (folder / "main.cs").write_text(f"""
        using System; using System.IO;
        class Program {{
          static void Main() {{ {"".join(calls)} }}
          static void Play(int n, Func<float[], float[]> step, Action reset, string[] names) {{
            File.WriteAllText(n + ".txt", string.Join("|", names));
            var bytes = File.ReadAllBytes(n + ".bin");
            var row = new float[names.Length];
            using (var file = new BinaryWriter(File.Create(n + ".out")))
              for (int round = 0; round < 2; round++, reset())
                for (int at = 0; at < bytes.Length; at += 4 * row.Length) {{
                  Buffer.BlockCopy(bytes, at, row, 0, 4 * row.Length);
                  foreach (float output in step(row)) file.Write(output);
                }}
          }}
        }}""")
    program("mcs", "-warnaserror", "-langversion:4", "-out:main.exe", "*.cs", cwd=folder)
    program("mono", "main.exe", cwd=folder)
    return [
        (
            np.fromfile(folder / f"{n}.out", "f4"),
            (folder / f"{n}.txt").read_text("utf-8").split("|"),
        )
        for n in range(len(cases))
    ]


def session_of(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def in_onnx(cases, folder):
    results = []
    for number, (network, rows) in enumerate(cases):
        path = mw.export(network, folder / f"net-{number}.onnx")
        onnx.checker.check_model(path, full_check=True)
        session, twice = session_of(path), np.float32([rows, rows])  # as a batch of two
        if network.recurrent:
            outputs, memory = [], np.zeros((2, session.get_inputs()[1].shape[1]), np.float32)
            for inputs in twice.swapaxes(0, 1):
                row, memory = session.run(None, {"inputs": inputs, "memory": memory})
                outputs.append(row)
            outputs = np.swapaxes(outputs, 0, 1)
        else:
            outputs = session.run(["outputs"], {"inputs": np.concatenate(twice)})[0]
        results.append((outputs, json.loads(session.get_modelmeta().custom_metadata_map["inputs"])))
    return results


def damped(network):
    """With large weights, a chain of steep neurons amplifies the rounding of an ONNX runtime."""
    genes = network.genes.copy()
    genes["weight"] /= 8
    return network.changed(genes)


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    """Networks as loaded from their files, each with rows of inputs and the outputs expected."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("saved") / "net.json"
    plain = grown(4, 4, 3, changes=60) + grown(4, 4, 3, 1, changes=60, recurrent=True)
    plain += map(sequential, plain[-2:])
    # Output 0 feeds output 1, which also reads a node that nothing feeds; output 2 has no genes.
    odd = [(0, -1, 0.5, 0), (1, 0, -2, 1), (1, 7, 3, 1), (9, -2, 1, 0)]
    networks = [*plain, *(mixed(damped(network), rng) for network in plain)]
    networks += [mw.Network(odd, Layout(4, 3, recurrent)) for recurrent in range(3)]
    networks.append(plain[0].described(inputs=ODD_NAMES, domain=ODD_NAMES[1], settings=ODD_NAMES))
    cases = []
    for network in networks:
        network.save(path)
        trace = json.loads(path.read_text())["metadata"]["trace"]
        cases.append((mw.load(path), trace["inputs"], trace["outputs"]))
    sums = np.append(SUMS, np.float32([-3e38, -1e20, 1e20, 3e38, 1e-35]))[:, None]
    for network in map(neuron, ACTIVATIONS):
        cases.insert(0, (network, sums.tolist(), [network(row) for row in sums]))
    return cases


@pytest.fixture(scope="module")
def delicate():
    """Networks that any other rounding would give away, with rows of inputs and their outputs."""
    rng = np.random.default_rng(1)
    steep = grown(2, 4, 3, 2, changes=60) + grown(2, 4, 3, 3, changes=60, recurrent=True)
    steep += map(sequential, steep[-2:])
    steep += mw.Networks.from_weights(rng.normal(size=(1, 65)), (4, 5, 3), memory=2)
    cases = [(mixed(network, rng), rng.normal(size=(200, 4))) for network in steep]
    # The product is a hair off 2**-24, so a sum in doubles would round to a tie, and then wrongly.
    line = mw.Network([(0, -2, 1, 3), (0, -1, 2**-24 * (1 + 2**-23), 3)], Layout(2, 1, False))
    cases.append((line, [[sign * (1 + 2**-23), 1 - 2**-23] for sign in (1, -1)]))
    # Sums overflow, and logarithms change their exponent.
    edges = np.sqrt(2, dtype="f4") * 2.0 ** np.arange(-30, 120, 7)[:, None] / 4
    edges = edges * (1 + 2.0**-23 * np.arange(-1, 2))
    for kind in range(len(ACTIVATIONS)):
        wide = mw.Network([(0, -1, 4, kind)], Layout(1, 1, False))
        cases.append((wide, np.array([-3e38, 3e38, 1e-42, *edges.flat])[:, None]))
    cases = [(network, np.float32(rows).tolist()) for network, rows in cases]
    return [(network, rows, [network(row) for row in rows]) for network, rows in cases]


@pytest.mark.parametrize("runner", [in_node, in_mono, in_onnx])
def test_an_exported_controller_gives_its_trace_and_chooses_alike(
    runner, traced, delicate, tmp_path
):
    # Two outputs near either end of their range, where they come to tie.
    sums = np.linspace(-10, 10, 801, dtype="f4")[:, None].tolist()
    pairs = [
        mw.Networks.from_weights([[1, 1.5, 0, 0]], (1, 2), output_activation=kind)[0]
        for kind in ("sigmoid", "tanh")
    ]
    cases = [(network, sums, [network(row) for row in sums]) for network in pairs]
    cases += traced if runner is in_onnx else delicate + traced
    results = runner([case[:2] for case in cases], tmp_path)
    for (network, _, expected), (outputs, _) in zip(cases, results, strict=True):
        twice = np.float32([*expected, *expected])
        outputs, error = np.float32(outputs).reshape(twice.shape), 1e-4 * (runner is in_onnx)
        np.testing.assert_allclose(outputs, twice, error, error, err_msg=repr(network))
        if network in pairs:
            assert outputs.argmax(axis=1).tolist() == twice.argmax(axis=1).tolist()
    assert results[-1][1] == ODD_NAMES
    assert "</script>" not in (next(tmp_path.glob(f"net-{len(cases) - 1}.*"))).read_text("latin1")


def test_the_class_is_named_after_the_file_and_refuses_bad_inputs(tmp_path):
    names = {"my pilot": "MyPilot", "math": "MathController", "2nd": "Controller2nd"}
    names |= {"class": "Class", "ÿ": "Controller", "Float32Array": "Float32ArrayController"}
    script = "import assert from 'assert';"
    for stem, name in names.items():
        mw.export(neuron("abs"), tmp_path / f"{stem}.mjs")
        script += f"""
            import {{ {name} }} from "./{stem}.mjs";
            for (const bad of [[], [1, 2], [NaN], ["1"]])
              assert.throws(() => new {name}().step(bad), /takes 1 finite/);
            console.log(new {name}().step([-2])[0]);"""
    (tmp_path / "main.mjs").write_text(script, "utf-8")
    assert program("node", "main.mjs", cwd=tmp_path).split() == ["2"] * len(names)
    for stem in ("step", "neuron", "array", "system", "inputs", "func"):
        assert f"class {stem.title()}Controller" in (
            mw.export(neuron("abs"), tmp_path / f"{stem}.cs").read_text()
        )


@pytest.mark.parametrize("ending", ["js", "cs", "onnx"])
def test_the_file_says_what_its_inputs_and_outputs_mean(ending, tmp_path):
    robot, rules = maze.Robot(sight=77), asteroids.Rules()
    agent = grown(1, 10, 2)[0].described(
        domain="maze", inputs=robot.inputs, outputs=["turn", "speed"], settings=robot.model_dump()
    )
    text = mw.export(agent, tmp_path / f"agent.{ending}").read_text("latin1")
    assert all(part in text for part in ('"range -45"', "divided by sight", "77.0", "max_turn"))
    pilot = grown(1, 12, 4)[0].described(domain="asteroids", inputs=rules.inputs)
    text = mw.export(pilot, tmp_path / f"pilot.{ending}").read_text("latin1")
    assert all(part in text for part in ('"sector 3 ring 2"', "rock's center", '"output 3"'))
    player = grown(1, 4, 2)[0].described(domain="gym", settings={"env": "CartPole-v1"})
    text = mw.export(player, tmp_path / f"player.{ending}").read_text("latin1")
    assert all(part in text for part in ("CartPole-v1", "the observation", "discrete action"))


def test_the_command_exports_and_replaces_no_file_unasked(tmp_path):
    neuron("abs").save(tmp_path / "net.json")
    (tmp_path / "Player.cs").write_text("mine")
    refused = manyways("export", "net.json", "Player.cs", cwd=tmp_path)
    assert (refused.returncode, (tmp_path / "Player.cs").read_text()) == (2, "mine")
    assert "add --force" in refused.stderr
    assert not manyways("export", "net.json", "Player.cs", "--force", cwd=tmp_path).returncode
    assert "class Player\n" in (tmp_path / "Player.cs").read_text()


def test_a_wrong_export_names_the_cause_and_writes_nothing(tmp_path):
    network, course = neuron("abs"), maze.Maze.from_genes([])
    network.save(tmp_path / "net.json")
    maze.save(course, tmp_path / "maze.json")
    for source, name, message in [
        (network, "net.py", "net.py: the name's ending chooses the format"),
        (network, "net.tmx", "is not a maze"),
        (course, "maze.js", "is not a controller"),
        (tmp_path / "net.json", "net.tmx", r"net\.json: this is a controller, not a maze"),
        (tmp_path / "maze.json", "maze.onnx", r"maze\.json: this is not a controller"),
        (tmp_path / "none.json", "net.cs", r"none\.json: No such file"),
    ]:
        with pytest.raises(mw.InputError, match=message):
            mw.export(source, tmp_path / name)
    assert len(list(tmp_path.iterdir())) == 2
