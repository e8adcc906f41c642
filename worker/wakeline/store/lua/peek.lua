-- Reads stream entries with each value cut short, so that a listing never moves large payloads.
-- ARGV: the stream, the longest value, most entries a range, then each range's start and end.
-- Each entry comes back as its id, its fields, and the full length of its last value.

local stream, longest, count, found = ARGV[1], tonumber(ARGV[2]), ARGV[3], {}
for i = 4, #ARGV, 2 do
  for _, entry in ipairs(redis.call('XRANGE', stream, ARGV[i], ARGV[i + 1], 'COUNT', count)) do
    local fields = entry[2]
    entry[3] = #fields[#fields]
    for j = 2, #fields, 2 do fields[j] = string.sub(fields[j], 1, longest) end
    found[#found + 1] = entry
  end
end
return found
