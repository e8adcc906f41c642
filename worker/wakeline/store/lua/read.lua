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

-- Returns the fields that the worker gets, and the entry's real size if they are only excerpts.
local function shrunk(fields)
  local size, kept = envelope_size(fields), {}
  for i = 1, #fields, 2 do
    if size <= largest and fields[i] ~= 'envelope' and fields[i] ~= 'wakeline:control' then
      -- Fields beside `envelope` are not read, but without one they are the message.
      if #fields[i + 1] <= largest then kept[#kept + 1], kept[#kept + 2] = fields[i], fields[i + 1] end
    elseif #kept < 128 or fields[i] == 'envelope' or fields[i] == 'wakeline:control' then
      kept[#kept + 1], kept[#kept + 2] = excerpt(fields[i]), size > largest and excerpt(fields[i + 1]) or fields[i + 1]
    end
  end
  return kept, size > largest and size or 0
end

-- The reply has one flat list of all fields, since Redis is slow to send a list of many lists.
local ids, field_counts, oversizes, all_fields = {}, {}, {}, {}
local taken, fields_taken, bytes = 0, 0, 0

local function take(id, fields)
  local size, oversize = 0, 0
  for i = 1, #fields do size = size + #fields[i] end
  if size > largest then fields, oversize = shrunk(fields) end
  for i = 1, #fields do all_fields[fields_taken + i] = fields[i] end
  taken, fields_taken, bytes = taken + 1, fields_taken + #fields, bytes + size
  ids[taken], field_counts[taken], oversizes[taken] = id, #fields, oversize
end

-- The first page is small, and later ones are sized by the entries so far, so that large entries cannot pile up here.
local count, exhausted = math.min(4, most_entries), 0
while taken < most_entries and bytes < most_bytes do
  local page = redis.call('XRANGE', PREFIX .. 'intake', from, '+', 'COUNT', count)
  local before = taken
  for i = 1, #page do
    if bytes >= most_bytes then break end
    take(page[i][1], page[i][2])
  end
  if #page < count and taken - before == #page then
    exhausted = 1
    break
  end
  from = '(' .. ids[taken]
  count = math.min(most_entries - taken, LONGEST_PAGE, math.ceil((most_bytes - bytes) / (bytes / taken + 1)))
end

return { version, now, clock_offset, exhausted, ids, field_counts, oversizes, all_fields }
