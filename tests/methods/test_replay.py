"""Each shipped method trains under CUDA graph replay exactly as it does without."""

import pytest

import dropedge_lab as lab
from dropedge_lab.training import replay, trainer
from tests.graphs import small_graph

pytestmark = pytest.mark.gpu

DROP_EDGE = lab.DropEdge(drop_rate=0.3)
CASES = {
    "dropedge_nested": (None, lab.NestedDropEdge(drop_rate=0.5)),
    "dropmessage": (lab.DropMessage(), DROP_EDGE),
    "skipnode": (lab.SkipNode(), None),
    "skipnode by degree": (lab.SkipNode(by_degree=True), None),
    "pairnorm": (lab.PairNorm(), DROP_EDGE),
    "pairnorm individually": (lab.PairNorm(individually=True), None),
    "nodenorm": (lab.NodeNorm(), None),
    "consistency": (lab.Consistency(), DROP_EDGE),
    "three together": ([lab.DropMessage(), lab.PairNorm(), lab.Consistency()], None),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("kind", [lab.GCNb, lab.APPNP, lab.GCNII, lab.GAT])
def test_replay_changes_nothing(kind, case, monkeypatch):
    (method, sampler), recorded, record = CASES[case], [], replay.Replay._record

    def history():
        options = {"method": method, "sampler": sampler, "settings": lab.TrainSettings(epochs=7)}
        return lab.fit(small_graph(), kind(depth=3, hidden=16), device="cuda", **options).history

    monkeypatch.setattr(replay.Replay, "_record", lambda *a: recorded.append(1) or record(*a))
    # Also the methods that do not declare it, to show whether they may.
    monkeypatch.setattr(trainer, "is_replayable", lambda *_: True)
    replayed = history()
    monkeypatch.setattr(trainer, "is_replayable", lambda *_: False)
    assert replayed == history()
    assert recorded == [1]
