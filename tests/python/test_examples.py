from pathlib import Path

import nbformat
from nbclient import NotebookClient

import sparse_index as si

NOTEBOOK = Path(__file__).resolve().parents[2] / "examples" / "week.ipynb"


def test_the_notebook_runs_without_a_warning(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    shown = str([cell.get("outputs") for cell in notebook.cells])
    # The made-up shoppers of that campaign are the likeliest to buy.
    assert "[('newsletter'," in shown
    assert "linear-gradient" in shown and "Warning" not in shown


def test_the_first_lines_of_the_manual(events, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = events.to_pandas()
    index = si.build(frame, "index", tenant_column="advertiser_id", properties=["campaign"])
    index = si.open("index")
    week = frame[(frame.advertiser_id == 12345) & (frame.event_time >= "2026-06-24")]
    assert (
        index.query({"tenant": "12345", "days": 7})["results"][0]["users"] == week.user_id.nunique()
    )
    assert len(index.count(tenant="12345", days=90, every="week", by="campaign").to_pandas()) > 20
    funnel = index.funnel(
        ["PageView", "Purchase"], tenant="12345", days=30, within="1h"
    ).to_polars()
    assert funnel["event"].to_list() == ["PageView", "Purchase"]
