-- Reads the version and, in the same instant, a batch of intake bounded by count and by bytes.
-- ARGV: where to start, most entries, most bytes, the largest envelope, a version for a swarm that has none.

local from, first_version = ARGV[1], ARGV[5]
local most_entries, most_bytes, largest = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])

if not version then
  version = first_version
  redis.call('HSET', META, 'format', FORMAT, 'version', version)
end

-- An oversized entry stays in Redis. The worker gets its start, and the places that may name a state.
local function excerpt(value)
  if #value <= 16384 then return value end
  local pieces = { string.sub(value, 1, 16384) }
  for _, ending in ipairs({ 'tate"', 'tatus"' }) do -- `state`, `newState`, `status`; a pattern would be far slower
    local at = 16000
    for _ = 1, 500 do
      at = string.find(value, ending, at + 1, true)
      if not at then break end
      pieces[#pieces + 1] = string.sub(value, at - 1, at + 63)
    end
  end
  return table.concat(pieces, '\n')
end

local function envelope_size(fields)
  local size = 0
  for i = 1, #fields, 2 do
    if fields[i] == 'envelope' then return #fields[i + 1] end
    if fields[i] ~= 'wakeline:control' then size = size + #fields[i] + #fields[i + 1] end
  end
  return size
end

local function shrink(entry)
  local fields, kept = entry[2], {}
  local size = envelope_size(fields)
  for i = 1, #fields, 2 do
    if size <= largest and fields[i] ~= 'envelope' and fields[i] ~= 'wakeline:control' then
      -- Fields beside `envelope` are not read, but without one they are the message.
      if #fields[i + 1] <= largest then kept[#kept + 1], kept[#kept + 2] = fields[i], fields[i + 1] end
    elseif #kept < 128 or fields[i] == 'envelope' or fields[i] == 'wakeline:control' then
      kept[#kept + 1], kept[#kept + 2] = excerpt(fields[i]), size > largest and excerpt(fields[i + 1]) or fields[i + 1]
    end
  end
  entry[2], entry[3] = kept, size > largest and size or 0
end

-- The first page is small, and later ones are sized by the entries so far, so that large entries cannot pile up here.
local entries, taken, bytes, count, exhausted = {}, 0, 0, math.min(4, most_entries), 0
while taken < most_entries and bytes < most_bytes do
  local page = redis.call('XRANGE', PREFIX .. 'intake', from, '+', 'COUNT', count)
  local before = taken
  for i = 1, #page do
    if bytes >= most_bytes then break end
    local entry, size = page[i], 0
    local fields = entry[2]
    for j = 1, #fields do size = size + #fields[j] end
    entry[3] = 0 -- its real size, if it has been shrunk
    if size > largest then shrink(entry) end
    taken, bytes = taken + 1, bytes + size
    entries[taken] = entry
  end
  if #page < count and taken - before == #page then
    exhausted = 1
    break
  end
  from = '(' .. entries[taken][1]
  count = math.min(most_entries - taken, LONGEST_PAGE, math.ceil((most_bytes - bytes) / (bytes / taken + 1)))
end

return { version, now, clock_offset, exhausted, entries }
