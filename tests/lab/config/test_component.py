from dropedge_lab.lab.config.component import source_hash


def test_the_hash_follows_a_users_module_and_what_it_imports(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    files = {
        "hashed_net": "from hashed_width import WIDTH\nclass Net: ...\n",
        "hashed_width": "WIDTH = 1\n",
        "hashed_other": "",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.py").write_text(text)
    hashes = [source_hash("hashed_net.Net")]
    for name, text in files.items():
        (tmp_path / f"{name}.py").write_text(text + "EDITED = True\n")
        source_hash.cache_clear()
        hashes.append(source_hash("hashed_net.Net"))
    assert len(set(hashes[:3])) == 3
    assert hashes[3] == hashes[2]
    assert source_hash("dropedge_lab.GCN") == ""
