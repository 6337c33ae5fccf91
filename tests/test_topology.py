"""Which cores and GPUs each job gets, with a real startd on topologies that hwloc makes up."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import croft
from pool import IDLE, RUNNING, Pool, wait_for

# Two NUMA nodes of 8 cores, in pairs that share a cache; and the same with two threads in each core.
SIXTEEN_CORES = {"HWLOC_SYNTHETIC": "pack:2 numa:1 l2:4 core:2 pu:1"}
THREADED = {"HWLOC_SYNTHETIC": "pack:2 numa:1 l2:4 core:2 pu:2"}
GPU_ON_NODE_1 = "MACHINE_RESOURCE_GPUs = CUDA0\nGPU_PROPERTIES_CUDA0 = [NumaNode = 1]\n"


class Machine(Pool):
    def __init__(self, root, config, topology):
        super().__init__(root, config)
        self.topology = topology

    def up(self, **options):
        return super().up(env=self.topology, **options)

    def queue(self, request):
        given = "$_CONDOR_AssignedCpus/$CUDA_VISIBLE_DEVICES/$OMP_NUM_THREADS"
        report = f"echo {given} > $1.new; mv $1.new $1.given"
        self.script("report.sh", f"{report}; until test -e $1.go; do sleep 0.1; done")
        cluster = self.submit(f"executable = report.sh\narguments = $(JobId)\n{request}\nqueue")
        return f"{cluster}.0"

    def given(self, job):
        """Its processors, its GPUs and its count of threads."""
        wait_for((self.work / f"{job}.given").exists, f"job {job}")
        processors, gpus, threads = (self.work / f"{job}.given").read_text().split("/")
        return [int(number) for number in processors.split(",") if number], gpus, int(threads)

    def start(self, request):
        return self.given(self.queue(request))


@pytest.mark.parametrize("gpu_job_is_first", [True, False])
def test_a_gpu_job_and_a_job_of_14_cores_share_a_node(tmp_path, gpu_job_is_first):
    with Machine(
        tmp_path, f"NUM_CPUS = 16\nGPU_SPARE_CORES = 1\n{GPU_ON_NODE_1}", SIXTEEN_CORES
    ) as pool:
        wanted = [
            ("request_gpus = 1", ([8], "0", 1)),
            ("request_cpus = 14", ([*range(8), *range(10, 16)], "", 14)),
        ]
        for request, given in wanted if gpu_job_is_first else reversed(wanted):
            assert pool.start(request) == given
        assert pool.rows("status", "-constraint", "PartitionableSlot", "-af", "Cpus", "GPUs") == ["0 0"]


def test_jobs_stay_in_one_numa_node_and_keep_their_cores_over_a_restart(tmp_path):
    with Machine(tmp_path, "NUM_CPUS = 16\nASSIGN_CPU_AFFINITY = True", THREADED) as pool:
        assert pool.start("request_cpus = 5")[0] == [*range(10)]
        assert pool.start("request_cpus = 4")[0] == [*range(16, 24)]
        pool.crash_and_restart("startd")
        assert pool.start("request_cpus = 3")[0] == [*range(10, 16)]
        pool.let_go("2.0")
        assert pool.start("request_cpus = 8")[0] == [*range(16, 32)]


def test_small_jobs_share_a_core_last(tmp_path):
    with Machine(tmp_path, "NUM_CPUS = 32\nASSIGN_CPU_AFFINITY = True", THREADED) as pool:
        assert [pool.start(f"request_cpus = {count}")[0] for count in (1, 1, 2)] == [[0], [2], [4, 5]]


def test_a_job_is_really_pinned(tmp_path):
    with Machine(tmp_path, "NUM_CPUS = 1\nASSIGN_CPU_AFFINITY = True", {}) as pool:
        pool.script(
            "look.sh", "echo $_CONDOR_AssignedCpus; grep Cpus_allowed_list /proc/self/status | cut -f2"
        )
        pool.submit("executable = look.sh\noutput = out\nqueue")
        pool.wait_until_empty()
    assigned, allowed = (pool.work / "out").read_text().split()
    assert assigned == allowed.replace("-", ",")
    assert set(map(int, assigned.split(","))) <= os.sched_getaffinity(0)


def test_more_cores_than_there_are_cannot_be_pinned(tmp_path):
    with Machine(tmp_path, "NUM_CPUS = 17\nMACHINE_RESOURCE_GPUs = 2", SIXTEEN_CORES) as pool:
        assert [pool.start("request_gpus = 1") for _ in range(2)] == [([], "0", 1), ([], "1", 1)]
        assert "jobs are not pinned" in (pool.directory / "log/StartLog").read_text()


def topology_with_buses(path):
    """Two packages of four cores. Bus 0x10 is on the first, and 0x80 and 0x81 on the second."""

    def sets(cpus, nodes):
        both = {"cpuset": cpus, "nodeset": nodes}.items()
        return " ".join(f'{name}="{bits:#x}" complete_{name}="{bits:#x}"' for name, bits in both)

    def package(node, buses):
        own = sets(15 << 4 * node, 1 << node)
        threads = (
            f'<object type="PU" os_index="{n}" {sets(1 << n, 1 << node)}/>'
            for n in range(4 * node, 4 * node + 4)
        )
        kind = 'pci_type="0302 [10de:2330] [10de:0000] a1"'
        devices = (f'<object type="PCIDev" pci_busid="0000:{bus}:00.0" {kind}/>' for bus in buses)
        memory = f'<object type="NUMANode" os_index="{node}" {own} local_memory="1000000000"/>'
        inside = "".join([memory, *threads, *devices])
        return f'<object type="Package" os_index="{node}" {own}>{inside}</object>'

    allowed = 'allowed_cpuset="0xff" allowed_nodeset="0x3"'
    machine = f'<object type="Machine" os_index="0" {sets(255, 3)} {allowed}>'
    body = f'{machine}{package(0, ["10"])}{package(1, ["80", "81"])}</object>'
    path.write_text(
        f'<?xml version="1.0" encoding="UTF-8"?>\n<topology version="2.0">{body}</topology>\n'
    )
    return path


@pytest.fixture(scope="module")
def three_gpus(tmp_path_factory):
    directory = tmp_path_factory.mktemp("nvml")
    source = Path(__file__).parent / "programs/nvml.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", directory / "libnvidia-ml.so.1", source], check=True)
    return {
        "LD_LIBRARY_PATH": directory,
        "HWLOC_XMLFILE": topology_with_buses(directory / "machine.xml"),
    }


def test_gpus_are_found_and_jobs_get_those_that_they_require(tmp_path, three_gpus):
    with Machine(tmp_path, "NUM_CPUS = 8", three_gpus) as pool:
        shown = "GPUs", "GPUs_MaxSupportedVersion", "GPUs_GPU_cccc2222.GlobalMemoryMb", "GPUs_Capability"
        assert pool.rows("status", "-af", *shown) == ["3 12040 16384 undefined"]
        small = "request_gpus = 1\nrequire_gpus = Capability < 8.0"
        assert pool.start(small) == ([5], "GPU-cccc2222", 1)
        second_small = pool.queue(small)
        assert pool.start("request_gpus = 1\nrequest_cpus = 4\ngpus_minimum_memory = 40G") == (
            [0, 1, 2, 3],
            "GPU-aaaa0000",
            4,
        )
        assert pool.states()[second_small] == IDLE
        pool.let_go("1.0")
        assert pool.given(second_small)[1] == "GPU-cccc2222"
        assert [(job["JobStatus"], job["NumJobMatches"]) for job in pool.q()] == [(RUNNING, 1)] * 2


def test_shapes_with_and_without_a_gpu(tmp_path, three_gpus):
    with Machine(tmp_path / "with", "NUM_CPUS = 8", three_gpus) as pool:
        shapes = "request_cpus = 9\nalternatives = a\na.request_cpus = 1\na.request_gpus = 1"
        assert pool.start(f"{shapes}\nrequire_gpus = Capability < 8.0")[1] == "GPU-cccc2222"
    with Machine(tmp_path / "without", "", {}) as pool:
        for wish in ("", "gpus_minimum_memory = 8G"):
            assert pool.start(f"request_gpus = 1\n{wish}\nalternatives = a\na.request_gpus = 0")[1] == ""


def test_two_gpus_come_from_one_numa_node(tmp_path, three_gpus):
    with Machine(tmp_path, "NUM_CPUS = 8", three_gpus) as pool:
        assert pool.start("request_gpus = 2\nrequest_cpus = 2") == (
            [4, 5],
            "GPU-bbbb1111,GPU-cccc2222",
            2,
        )


@pytest.mark.parametrize(
    "config, visible, shown",
    [
        ("", "2,GPU-aaaa", "2 GPU-aaaa0000,GPU-cccc2222"),
        ("", "", "undefined undefined"),
        ("MACHINE_RESOURCE_GPUs = 1", "1,2", "1 GPU-bbbb1111"),
        ("MACHINE_RESOURCE_GPUs = 0", "0", "0 undefined"),
    ],
)
def test_an_allocation_or_the_configuration_narrows_the_gpus(
    tmp_path, three_gpus, config, visible, shown
):
    with Machine(tmp_path, config, three_gpus | {"CUDA_VISIBLE_DEVICES": visible}) as pool:
        assert pool.rows("status", "-af", "GPUs", "AssignedGPUs") == [shown]


@pytest.mark.parametrize("line", ["GPU_PROPERTIES = Capability", "ASSIGN_CPU_AFFINITY = sometimes"])
def test_a_fault_names_its_line(tmp_path, line):
    pool = Pool(tmp_path, f"MACHINE_RESOURCE_GPUs = 1\n{line}")
    assert f"50-test.conf:2: {line.split()[0]}: " in croft("up", pool.directory, status=1).stderr
    pool.down()
