#include "runtime/progress.h"

#include <algorithm>
#include <span>

namespace vitrail {
namespace {

constexpr int all_claimed = -1;
constexpr int none_ready = -2;
constexpr std::size_t lookahead = 12;
constexpr auto relaxed = std::memory_order_relaxed;

/// The first `count` elements, with any values. Atomics cannot move, so a vector of them cannot be resized.
template <class T>
std::span<T> room_for(std::vector<T>& elements, std::size_t count) {
  if (elements.size() < count) elements = std::vector<T>(count);
  return {elements.data(), count};
}

}  // namespace

void Progress::start(const Timetable& timetable) {
  timetable_ = &timetable;
  for (std::atomic<State>& state : room_for(states_, timetable.tasks.size()))
    state.store(State::waiting, relaxed);
  for (Cursor& cursor : room_for(cursors_, timetable.queues.size())) cursor.position.store(0, relaxed);
  auto step = timetable.steps.begin();
  for (std::atomic<int>& remaining : room_for(remaining_, timetable.steps.size()))
    remaining.store(step++->task_count, relaxed);
}

int Progress::claim(int worker) {
  int task = try_claim(worker);
  const auto has_news = [&] { return (task = try_claim(worker)) != none_ready; };
  if (task == none_ready) signal_.wait_until(std::ref(has_news));
  return task;
}

void Progress::finish(int task) {
  states_[task] = State::done;
  --remaining_[timetable_->tasks[task].step];
  signal_.notify();
}

bool Progress::is_ready(const Timetable::Task& task) const {
  const auto finished = [&](int step) { return remaining_[step] == 0; };
  const auto satisfied = [&](const Timetable::Wait& wait) {
    return finished(wait.step) || std::all_of(&states_[wait.first], &states_[wait.last] + 1,
                                              [](const auto& state) { return state == State::done; });
  };
  return std::ranges::all_of(timetable_->steps[task.step].after, finished) &&
         std::ranges::all_of(std::span(timetable_->waits).subspan(task.first_wait, task.wait_count),
                             satisfied);
}

int Progress::try_claim(int worker) {
  int outcome = all_claimed;
  const std::size_t workers = timetable_->queues.size();
  for (std::size_t turn = 0; turn < workers; ++turn) {
    const std::size_t owner = (worker + turn) % workers;
    const std::vector<int>& queue = timetable_->queues[owner];
    std::size_t position = cursors_[owner].position.load(relaxed);
    const std::size_t known = position;
    while (position < queue.size() && states_[queue[position]] != State::waiting) ++position;
    if (position != known) cursors_[owner].position.store(position, relaxed);
    for (const int task : std::span(queue).subspan(position, std::min(lookahead, queue.size() - position))) {
      outcome = none_ready;
      State expected = State::waiting;
      if (states_[task] == expected && is_ready(timetable_->tasks[task]) &&
          states_[task].compare_exchange_strong(expected, State::claimed)) {
        return task;
      }
    }
  }
  return outcome;
}

}  // namespace vitrail
