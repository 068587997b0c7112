import pytest
from sandbox import PASCAL, UUIDS


def chosen(box, *args):
    return [gpu["uuid"] for gpu in box.json("devices", *args)["devices"]]


def test_sensors_and_knobs_are_listed_without_a_write(box):
    box.set(1, **PASCAL, has_limit=0)
    first, second = box.json("devices")["devices"]
    assert (first["knobs"]["core_mhz"]["min"], first["knobs"]["core_mhz"]["max"]) == (600, 1500)
    assert first["knobs"]["power_limit_w"] == {"min": 100, "max": 350, "now": 320}
    assert first["sensors"]["energy_counter"] and not second["sensors"]["energy_counter"]
    assert second["uses_application_clocks"] and second["knobs"]["power_limit_w"] is None
    assert "600 to 1500" in box.run("devices").stdout
    assert box.gpu(0)["writes"] == box.gpu(1)["writes"] == 0


def test_permission_is_tested_on_request_and_only_on_the_chosen_gpu(box):
    assert box.json("devices", "--gpu", 1, "--test")["devices"][0]["may_set"] is True
    assert box.untouched() and box.gpu(0)["writes"] == 0
    box.set(denied=1)
    assert box.json("devices", "--gpu", 1, "--test")["devices"][0]["may_set"] is False


@pytest.mark.parametrize(
    "visible, expected",
    [("1", [1]), ("1,0", [1, 0]), (UUIDS[1][:7], [1]), ("", []), ("-1", []), ("0,7,1", [0]), ("GPU-", [])],
)
def test_cuda_visible_devices_is_read_as_cuda_reads_it(box, visible, expected):
    box.env["CUDA_VISIBLE_DEVICES"] = visible
    assert chosen(box) == [UUIDS[i] for i in expected]


def test_among_mixed_models_an_index_follows_cudas_order(box):
    box.set(1, faster_model=1)
    box.env["CUDA_VISIBLE_DEVICES"] = "0"
    assert chosen(box) == [UUIDS[1]]
    assert chosen(box, "--gpu", 0) == [UUIDS[0]]
    box.set(no_cuda=1)
    box.fails(3, "PCI_BUS_ID", "devices")
    box.env["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"
    assert chosen(box) == [UUIDS[0]]


def test_a_gpu_hidden_by_a_scheduler_does_not_count(box):
    box.set(0, hidden=1)
    box.env["CUDA_VISIBLE_DEVICES"] = "0"
    assert chosen(box) == [UUIDS[1]]


@pytest.mark.parametrize("visible", ["MIG-1111,MIG-2222", f"MIG-{UUIDS[1]}/1/0,MIG-{UUIDS[1]}/2/0"])
def test_mig_instances_count_their_parent_once(box, visible):
    box.set(1, mig=1)
    box.env["CUDA_VISIBLE_DEVICES"] = visible
    assert chosen(box) == [UUIDS[1]]
    box.fails(3, "MIG", "run", "--set", "core_mhz=900", "--", "true")


def test_the_workload_gets_the_chosen_gpu_by_uuid(box):
    box.env["CUDA_VISIBLE_DEVICES"] = "0"
    assert box.run("measure", "--gpu", 1, "--", "printenv", "CUDA_VISIBLE_DEVICES").stdout == UUIDS[1] + "\n"
    assert box.run("measure", "--", "printenv", "CUDA_VISIBLE_DEVICES").stdout == "0\n"
    box.fails(3, "wattune devices", "measure", "--gpu", 2, "--", "true")
