#include "core/mpi.hpp"

#include "core/runtime.hpp"
#include "core/transport.hpp"

namespace quinkit {
namespace {

class RecordType {
 public:
  explicit RecordType(Index bytes) {
    MPI_Type_contiguous(message_count(bytes), MPI_BYTE, &type_);
    MPI_Type_commit(&type_);
  }
  RecordType(const RecordType&) = delete;
  RecordType& operator=(const RecordType&) = delete;
  ~RecordType() { MPI_Type_free(&type_); }

  MPI_Datatype get() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): a request starts in one function and ends in another
struct MpiTransfer final : Transfer {
  bool is_complete() override {
    int answer = 0;
    MPI_Test(&request, &answer, MPI_STATUS_IGNORE);
    return answer != 0;
  }
  void wait() override { MPI_Wait(&request, MPI_STATUS_IGNORE); }

  MPI_Request request = MPI_REQUEST_NULL;
};

class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(MPI_Comm owned) : handle_(owned) {
    MPI_Comm_rank(handle_, &rank_);
    MPI_Comm_size(handle_, &size_);
  }
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;
  ~MpiTransport() override {
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    if (has_ended == 0) MPI_Comm_free(&handle_);
  }

  MPI_Comm handle() const { return handle_; }
  int rank() const override { return rank_; }
  int size() const override { return size_; }

  std::unique_ptr<Transport> split(int colour) const override {
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(handle_, colour, rank_, &part);
    return std::make_unique<MpiTransport>(part);
  }

  std::unique_ptr<Transport> split_by_node() const override {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node);
    return std::make_unique<MpiTransport>(node);
  }

  void reduce(void* values, int count, Reduction reduction) const override {
    const auto by = [&](MPI_Datatype type, MPI_Op operation) {
      MPI_Allreduce(MPI_IN_PLACE, values, count, type, operation, handle_);
    };
    if (reduction == Reduction::sum_of_integers) by(MPI_UINT64_T, MPI_SUM);
    if (reduction == Reduction::max_of_doubles) by(MPI_DOUBLE, MPI_MAX);
    if (reduction == Reduction::min_of_ints) by(MPI_INT, MPI_MIN);
  }

  Index sum_before(Index value) const override {
    Index before = 0;
    MPI_Exscan(&value, &before, 1, MPI_INT64_T, MPI_SUM, handle_);
    return before;
  }

  void broadcast(void* records, Index count, Index bytes, int root) const override {
    MPI_Bcast(records, message_count(count), RecordType(bytes).get(), root, handle_);
  }

  std::vector<int> gather_counts(int mine) const override {
    std::vector<int> counts(size_);
    MPI_Allgather(&mine, 1, MPI_INT, counts.data(), 1, MPI_INT, handle_);
    return counts;
  }

  std::vector<int> exchange_counts(const std::vector<int>& mine) const override {
    std::vector<int> counts(size_);
    MPI_Alltoall(mine.data(), 1, MPI_INT, counts.data(), 1, MPI_INT, handle_);
    return counts;
  }

  void gather_all(const void* mine, void* all, const RankCounts& counts, Index bytes) const override {
    const RecordType record(bytes);
    MPI_Allgatherv(mine, counts.counts[rank_], record.get(), all, counts.counts.data(), counts.offsets.data(),
                   record.get(), handle_);
  }

  void gather(const void* mine, void* all, const RankCounts& counts, Index bytes, int root) const override {
    const RecordType record(bytes);
    MPI_Gatherv(mine, counts.counts[rank_], record.get(), all, counts.counts.data(), counts.offsets.data(),
                record.get(), root, handle_);
  }

  void scatter(const void* all, void* mine, const RankCounts& counts, Index bytes, int root) const override {
    const RecordType record(bytes);
    MPI_Scatterv(all, counts.counts.data(), counts.offsets.data(), record.get(), mine, counts.counts[rank_],
                 record.get(), root, handle_);
  }

  void all_to_all(const void* from, const RankCounts& out, void* into, const RankCounts& in,
                  Index bytes) const override {
    const RecordType record(bytes);
    MPI_Alltoallv(from, out.counts.data(), out.offsets.data(), record.get(), into, in.counts.data(), in.offsets.data(),
                  record.get(), handle_);
  }

  std::unique_ptr<Transfer> send(const void* records, Index count, Index bytes, int to) const override {
    auto transfer = std::make_unique<MpiTransfer>();
    MPI_Isend(records, message_count(count), RecordType(bytes).get(), to, 0, handle_, &transfer->request);
    return transfer;
  }

  std::unique_ptr<Transfer> receive(void* records, Index count, Index bytes, int from) const override {
    auto transfer = std::make_unique<MpiTransfer>();
    MPI_Irecv(records, message_count(count), RecordType(bytes).get(), from, 0, handle_, &transfer->request);
    return transfer;
  }

 private:
  MPI_Comm handle_;
  int rank_ = 0;
  int size_ = 1;
};
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

}  // namespace

Communicator duplicate(MPI_Comm ranks, ContextOptions options) {
  MPI_Comm own = MPI_COMM_NULL;
  MPI_Comm_dup(ranks, &own);
  MPI_Comm_set_errhandler(own, MPI_ERRORS_ARE_FATAL);  // the caller's may return errors, which nothing here reads
  return Communicator(std::make_unique<MpiTransport>(own)).with(std::move(options));
}

MPI_Comm mpi_handle(const Communicator& comm) {
  return comm.size() == 1 ? MPI_COMM_SELF : dynamic_cast<const MpiTransport&>(comm.transport()).handle();
}

int fortran_handle(const Communicator& comm) {
  int is_started = 0;
  MPI_Initialized(&is_started);
  if (is_started == 0) refuse("this solver needs MPI, even on one rank; start that first");
  return MPI_Comm_c2f(mpi_handle(comm));
}

Context::Context(MPI_Comm ranks, ContextOptions options)
    : comm_(std::make_shared<Communicator>(duplicate(ranks, add_default_log(std::move(options))))) {}

}  // namespace quinkit
