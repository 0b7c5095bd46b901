#include "photonic/file/hardware_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "photonic/file/keys.h"
#include "photonic/file/schema.h"
#include "support/spelling.h"

namespace vitrail::photonic {
namespace {

[[noreturn]] void reject_unknown(const Entry& entry, const std::vector<Key>& keys) {
  std::vector<std::string_view> tables;
  std::vector<std::string_view> siblings;
  const std::string_view table = entry.value.is_object() && !entry.typed ? entry.key : table_of(entry.key);
  if (table.empty() && !entry.typed) siblings = {"version", "extends"};
  for (const Key& key : keys) {
    if (leaf_of(key.name) == leaf_of(entry.key))
      reject("{}: unknown key '{}'; did you mean '{}'?", entry.origin, entry.key, key.name);
    tables.push_back(table_of(key.name));
    if (tables.back() == table || table.empty()) siblings.push_back(leaf_of(key.name));
  }
  if (leaf_of(entry.key) == "version" || leaf_of(entry.key) == "extends")
    reject("{}: {} belongs at the top of a file, above its first table", entry.origin, leaf_of(entry.key));
  if (siblings.empty())
    reject("{}: unknown table '{}'{}", entry.origin, table, suggest_spelling(table, tables));
  const std::string hint = suggest_spelling(leaf_of(entry.key), siblings);
  reject(
      "{}: unknown key '{}'{}", entry.origin, entry.key,
      hint.empty() && !table.empty() ? fmt::format("; [{}] has {}", table, fmt::join(siblings, ", ")) : hint);
}

/// Gives each entry its key's full name, and drops the empty tables.
void name_entries(std::vector<Entry>& entries) {
  Hardware unused;
  const std::vector<Key> keys = keys_of(unused);
  std::erase_if(entries, [&](const Entry& entry) {
    return entry.value.is_object() &&
           std::ranges::any_of(keys, [&](const Key& key) { return table_of(key.name) == entry.key; });
  });
  for (Entry& entry : entries) {
    std::vector<std::string_view> matches;
    for (const Key& key : keys) {
      if (key.name == entry.key || (entry.typed && leaf_of(key.name) == entry.key))
        matches.push_back(key.name);
    }
    if (matches.empty()) reject_unknown(entry, keys);
    if (matches.size() > 1) reject("{}: say which of {}", entry.origin, fmt::join(matches, " and "));
    entry.key = matches[0];
  }
}

/// The entry that counts for a key, if there is one.
const Entry* last_entry(const std::vector<Entry>& entries, std::string_view key) {
  const auto found = std::ranges::find(entries.rbegin(), entries.rend(), key, &Entry::key);
  return found == entries.rend() ? nullptr : &*found;
}

/// Why the key can have no effect on this hardware, if so.
std::optional<std::string> objection_to(const Key& key, const std::vector<Key>& keys, CoreKind kind) {
  if (!key.applies_to(kind)) {
    std::vector<std::string_view> kinds;
    for (const CoreKind other : key.kinds) kinds.push_back(spelling_of(other));
    return fmt::format("is not an effect of the {} core; it needs core.kind = {}", spelling_of(kind),
                       fmt::join(kinds, " or "));
  }
  const auto has_value = [&](auto name) {
    return !std::ranges::find(keys, name, &Key::name)->get().is_null();
  };
  if (key.needs.empty() || std::ranges::any_of(key.needs, has_value)) return std::nullopt;
  return fmt::format("needs {}", fmt::join(key.needs, " or "));
}

/// A later layer that changes the kind, or removes a converter, also removes what it inherits that depends on
/// it.
bool is_superseded(const Entry& entry, const Key& key, const std::vector<Entry>& entries, CoreKind kind) {
  const auto causes = key.applies_to(kind) ? key.needs : std::vector<std::string_view>{"core.kind"};
  return std::ranges::any_of(causes, [&](std::string_view cause) {
    const Entry* change = last_entry(entries, cause);
    return change != nullptr && change->layer > entry.layer;
  });
}

Hardware hardware_from(const std::vector<Entry>& entries) {
  Hardware hardware;
  const std::vector<Key> keys = keys_of(hardware);
  for (const Key& key : keys) {
    const Entry* entry = last_entry(entries, key.name);
    if (entry == nullptr) continue;
    const auto objection = objection_to(key, keys, hardware.core.kind);
    if (objection && is_superseded(*entry, key, entries, hardware.core.kind)) continue;
    const Json absent = key.get();
    try {
      key.set(*entry);
    } catch (const UserError& error) {
      reject("{}: {}{}", entry->origin, key.name, error.what());
    }
    if (objection && key.get() != absent) reject("{}: {} {}", entry->origin, key.name, *objection);
  }
  return hardware;
}

bool works(const std::vector<Entry>& entries) {
  try {
    return !device_conflict(hardware_from(entries));
  } catch (const UserError&) {
    return false;
  }
}

/// If the conflict's key is inherited, the fault is that of the later entry without which all is well.
[[noreturn]] void reject_conflict(const Conflict& conflict, const Entries& entries) {
  const Entry* named = last_entry(entries.list, conflict.key);
  const int layer = named == nullptr ? -1 : named->layer;
  for (auto culprit = entries.list.rbegin(); culprit != entries.list.rend() && culprit->layer > layer;
       ++culprit) {
    std::vector<Entry> others = entries.list;
    others.erase(others.begin() + (entries.list.rend() - culprit - 1));
    if (!works(others)) continue;
    reject("{}: {} conflicts with {}{}: {}", culprit->origin, culprit->key, conflict.key,
           named == nullptr ? "" : fmt::format(" ({})", named->origin), conflict.cause);
  }
  reject("{}: {}: {}", named == nullptr ? entries.name : named->origin, conflict.key, conflict.cause);
}

Hardware resolve(Entries entries) {
  name_entries(entries.list);
  Hardware hardware = hardware_from(entries.list);
  if (const auto conflict = device_conflict(hardware)) reject_conflict(*conflict, entries);
  hardware.name = entries.name;
  return hardware;
}

}  // namespace

Hardware load_hardware(const std::string& name_or_path, const std::vector<std::string>& overrides) {
  Entries entries = read_entries(name_or_path);
  add_overrides(entries, overrides);
  return resolve(std::move(entries));
}

Hardware parse_hardware(std::string_view text, const std::string& origin,
                        const std::vector<std::string>& overrides) {
  Entries entries = parse_entries(text, origin);
  add_overrides(entries, overrides);
  return resolve(std::move(entries));
}

std::string to_toml(const Hardware& hardware, Defaults defaults) {
  Hardware bound;
  const std::vector<Key> keys = keys_of(bound);
  std::vector<Json> absent;
  for (const Key& key : keys) absent.push_back(key.get());
  bound = hardware;

  std::string text = fmt::format("version = {}\n", hardware_format_version);
  std::string_view table;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Key& key = keys[i];
    const Json value = key.get();
    const bool shows_default =
        defaults == Defaults::shown || key.name == "core.kind" || key.name == "core.block";
    if (value.is_null() || !key.applies_to(hardware.core.kind) || (value == absent[i] && !shows_default))
      continue;
    if (table != table_of(key.name)) text += fmt::format("\n[{}]\n", table = table_of(key.name));
    text += fmt::format("{} = {}\n", leaf_of(key.name), toml_text(value));
  }
  return text;
}

}  // namespace vitrail::photonic
