"""training.py GCOLL_RUN EXAMPLE SOCKETS: trains with the adapter, and with LightGBM's sockets."""

import functools
import math
import os
import random
import re
import subprocess
import sys
import tempfile
import unittest
from collections import namedtuple
from pathlib import Path

RUN, EXAMPLE, SOCKETS = sys.argv[1:]
COMMON = "objective=binary num_leaves=15 max_bin=63 learning_rate=0.2 verbosity=-1"
COMMON += " num_threads=1 force_row_wise=true"  # Or LightGBM would choose by timing.
DATA = "tree_learner=data"
VOTING = "tree_learner=voting top_k=3"
QUANTIZED = f"{DATA} use_quantized_grad=true"
ISOLATED = ["unshare", "--net"] + (["--map-root-user"] if os.getuid() else [])
Result = namedtuple("Result", "trees loss segments")


def write_rows(name, rows, features=11):
    """Labels that the first five features explain, with noise."""
    draw = random.Random(name)
    with open(name, "w") as file:
        for _ in range(rows):
            x = [draw.gauss(0, 1) for _ in range(features)]
            score = 2 * x[0] + x[1] * x[2] + math.sin(2 * x[3]) - x[4] + draw.gauss(0, 0.5)
            print(int(score > 0), *(f"{value:.3f}" for value in x), sep=",", file=file)


def launch(program, ranks, parameters, settings="", file="train.csv"):
    """Runs a job in a network namespace of its own. Only the sockets get an interface: loopback."""
    script = '"$@" && cat /proc/net/snmp'
    if program == SOCKETS:
        script = f"PATH=$PATH:/usr/sbin:/sbin ip link set lo up && {script}"
    job = [RUN, "-n", str(ranks), program, file, "test.csv", "model", f"{COMMON} {parameters}"]
    return subprocess.run(
        [*ISOLATED, "sh", "-c", script, "sh", "timeout", "120", "env", *settings.split(), *job],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@functools.cache
def train(program, ranks, parameters, settings=""):
    """Checks that all ranks end with the same model."""
    job = launch(program, ranks, parameters, settings)
    assert job.returncode == 0, job.stdout
    models = set()
    for rank in range(ranks):
        path = Path(f"model.{rank}")
        model = path.read_text()
        if parameters == VOTING:  # On sockets too, each rank has its own value for a tree's root.
            model = re.sub(r"^(tree_sizes=.*|internal_value=\S*)", "", model, flags=re.M)
        models.add(model)
        path.unlink()
    assert len(models) == 1, "the ranks' models differ"
    tcp = dict(zip(*(line.split() for line in re.findall("^Tcp: (.*)", job.stdout, re.M))))
    loss = float(re.search("test metric 0: (.*)", job.stdout)[1])
    print(f"{Path(program).name}, {ranks} ranks, {parameters}: log loss {loss}")
    return Result(models.pop().split("end of trees")[0], loss, int(tcp["OutSegs"]))


class Training(unittest.TestCase):
    def assert_same_trees(self, ours, theirs):
        self.assertTrue(ours.trees == theirs.trees, "the trees differ")

    def test_matches_sockets_without_a_network(self):
        for learner in DATA, VOTING, QUANTIZED:
            for ranks in 2, 3, 5:
                with self.subTest(learner=learner, ranks=ranks):
                    ours, theirs = train(EXAMPLE, ranks, learner), train(SOCKETS, ranks, learner)
                    self.assertEqual(ours.segments, 0)
                    self.assertGreater(theirs.segments, 100)
                    self.assertLess(ours.loss, 0.3)  # Guessing gives 0.69.
                    self.assertAlmostEqual(ours.loss, theirs.loss, delta=theirs.loss / 100)
                    if ranks == 2 or learner == QUANTIZED:  # The order of the sums cannot matter.
                        self.assert_same_trees(ours, theirs)

    def test_slices_keep_quantized_pairs_whole(self):
        """250 bytes would hold an odd count of the 2-byte values."""
        sliced = train(EXAMPLE, 2, QUANTIZED, "GCOLL_SLICE_BYTES=250")
        self.assert_same_trees(sliced, train(EXAMPLE, 2, QUANTIZED))

    def test_one_buffer_for_input_and_output(self):
        """With splits this large, two ranks reduce-scatter and allgather them in one buffer."""
        large = train(EXAMPLE, 2, f"{DATA} max_cat_threshold=1024")
        self.assert_same_trees(large, train(EXAMPLE, 2, DATA))

    def test_one_rank(self):
        self.assertLess(train(EXAMPLE, 1, DATA).loss, 0.3)

    def assert_fails(self, job, message):
        self.assertEqual(job.returncode, 1, job.stdout)
        self.assertRegex(job.stdout, message)

    def test_lightgbm_refuses_the_feature_learner(self):
        for program in EXAMPLE, SOCKETS:
            job = launch(program, 2, "tree_learner=feature")
            self.assert_fails(job, "example-lightgbm: Do not support feature parallel in c api")

    def test_missing_file(self):
        self.assert_fails(launch(EXAMPLE, 2, DATA, file="no.csv"), "example-lightgbm: .*no.csv")

    def test_a_rank_that_leaves_is_named(self):
        script = '[ $GCOLL_RANK = 0 ] && rows=train.csv || rows=no.csv; "$1" $rows test.csv m "$2"'
        job = [RUN, "-n", "2", "--survive", "sh", "-c", script, "sh", EXAMPLE, f"{COMMON} {DATA}"]
        job = subprocess.run(job, stderr=subprocess.PIPE, text=True, timeout=120)
        self.assertRegex(job.stderr, "network failed on rank 0: .*rank 1")
        self.assertFalse(Path("m.0").exists())


if subprocess.run([*ISOLATED, "true"]).returncode:
    print("[SKIP] LightGBM: this needs leave to make network namespaces")
    sys.exit(77)
with tempfile.TemporaryDirectory() as work:
    os.chdir(work)
    write_rows("train.csv", 6000)
    write_rows("test.csv", 2000)
    unittest.main(argv=sys.argv[:1])
