#include "os/process_owner.hpp"

#include <gtest/gtest.h>

namespace wattune {
namespace {

TEST(ProcessOwner, ASlurmJobIsFoundInEitherVersionOfControlGroups) {
  EXPECT_EQ(slurm_job_in("0::/system.slice/slurmstepd.scope/job_4711/step_0/user/task_0\n"), "4711");
  EXPECT_EQ(slurm_job_in("0::/system.slice/node1_slurmstepd.scope/job_12/step_batch/user/task_0\n"), "12");
  EXPECT_EQ(slurm_job_in("9:pids:/system.slice/slurmd.service\n4:freezer:/slurm/uid_1000/job_88/step_0\n"), "88");
}

TEST(ProcessOwner, APodIsFoundWithEitherDriverAndFromInsideAnotherPod) {
  const std::string uid = "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0", slice = "0f1e2d3c_4b5a_6978_8796_a5b4c3d2e1f0.slice";
  for (const std::string& path : {"/kubepods/burstable/pod" + uid + "/abc", "/../../../besteffort/pod" + uid + "/abc",
                                  "/kubepods.slice/kubepods-pod" + slice + "/cri-containerd-abc.scope",
                                  "/../../kubepods-burstable-pod" + slice + "/crio-abc.scope"})
    EXPECT_EQ(pod_uid_in("0::" + path + "\n"), uid) << path;
}

TEST(ProcessOwner, AGroupThatAJobCouldHaveMadeNamesNobody) {
  const std::string own = "0::/user.slice/user-1000.slice/user@1000.service";
  const std::string pod = "/pod0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0";
  EXPECT_EQ(slurm_job_in(own + "/slurmstepd.scope/job_1\n"), "");
  EXPECT_EQ(pod_uid_in(own + "/kubepods" + pod + "\n"), "");
  EXPECT_EQ(slurm_job_in("0::/system.slice/slurmstepd.scope/job_5/step_0/user/job_6\n"), "5");
  EXPECT_EQ(pod_uid_in("0::/system.slice/docker-abc.scope/kubepods" + pod + "\n"), "");
}

}  // namespace
}  // namespace wattune
