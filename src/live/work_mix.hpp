#pragma once

#include <map>

#include "live/account.hpp"

namespace wattune {

// What a job has lately spent its time on. The rest of it is expected to go the same way.
class WorkMix {
 public:
  struct Part {
    double seconds = 0, endings = 0;
  };

  // The entry is that of a kind of work, of unrecognised work, or of rests.
  void add(Account::Entry entry, const Part& more);
  // The past counts for less with every second of work.
  void pass(double work_s);
  void forget(Account::Entry entry) { parts_.erase(entry); }

  // For each second of work.
  Part of(Account::Entry entry) const;
  // It has ended more than once of late.
  bool keeps_coming_back(Account::Entry entry) const { return of(entry).endings * work_s_ > 1; }

 private:
  std::map<Account::Entry, Part> parts_;
  double work_s_ = 0;
};

}  // namespace wattune
