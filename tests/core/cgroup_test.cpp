#include "core/cgroup.hpp"

#include <cmath>
#include <map>

#include "support.hpp"

namespace quinkit::test {
namespace {

GroupLimits limits_in(const std::string& groups, const std::map<std::string, std::string>& files) {
  const Folder root;
  const auto write = [&](const std::filesystem::path& name, const std::string& content) {
    world().on_root([&] { std::filesystem::create_directories(root.path() / name.parent_path()); });
    root.write(name, content);
  };
  write("proc/self/cgroup", groups);
  for (const auto& [name, content] : files) write("sys/fs/cgroup/" + name, content);
  return read_group_limits(root.path());
}

}  // namespace

TEST_CASE("the tightest of the control groups above a process limits it, in version 1") {
  const GroupLimits limits =
      limits_in("5:memory:/slurm/job_7/step_0\n3:cpu,cpuacct:/slurm/job_7\n1:name=systemd:/a:b\n0::/\n",
                {{"memory/memory.limit_in_bytes", "9223372036854771712\n"},
                 {"memory/slurm/job_7/memory.limit_in_bytes", "1000\n"},
                 {"memory/slurm/job_7/memory.stat", "rss 1\ntotal_cache 500\ntotal_rss 300\n"},
                 {"memory/slurm/job_7/step_0/memory.limit_in_bytes", "2000\n"},
                 {"memory/slurm/job_8/memory.limit_in_bytes", "5\n"},
                 {"cpu,cpuacct/slurm/cpu.cfs_quota_us", "250000\n"},
                 {"cpu,cpuacct/slurm/cpu.cfs_period_us", "100000\n"},
                 {"cpu,cpuacct/slurm/job_7/cpu.cfs_quota_us", "-1\n"},
                 {"cpu,cpuacct/slurm/job_7/cpu.cfs_period_us", "100000\n"}});
  CHECK(limits.free_bytes == 700);
  CHECK(limits.cores == 2.5);
}

TEST_CASE("the tightest of the control groups above a process limits it, in version 2") {
  const GroupLimits limits = limits_in("0::/job/step\n", {{"job/memory.max", "1000\n"},
                                                          {"job/memory.stat", "anon 400\nfile 500\n"},
                                                          {"job/cpu.max", "max 100000\n"},
                                                          {"job/step/memory.max", "max\n"},
                                                          {"job/step/cpu.max", "300000 100000\n"}});
  CHECK(limits.free_bytes == 600);
  CHECK(limits.cores == 3);
}

TEST_CASE("a container sees its own control group at the top") {
  CHECK(limits_in("4:memory:/docker/abc\n", {{"memory/memory.limit_in_bytes", "64\n"}}).free_bytes == 64);
  CHECK(std::isinf(limits_in("", {}).cores));
}

}  // namespace quinkit::test
