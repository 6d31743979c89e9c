import json
from concurrent.futures import ThreadPoolExecutor

from cdmf.atomic import arrays_folder, publish


def test_writers_that_overlap_leave_one_whole_result(tmp_path):
    manifest = tmp_path / "manifest.json"

    def save(number):
        def write(arrays):
            (arrays / "number").write_text(str(number))
            return {"number": number}

        publish(manifest, write)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, range(40)))
    contents = json.loads(manifest.read_bytes())
    assert (arrays_folder(tmp_path, contents) / "number").read_text() == str(contents["number"])
    assert len(list(tmp_path.iterdir())) == 2
