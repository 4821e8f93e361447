-- Reads the stream KEYS[1] backwards, for at most ARGV[1] events or ARGV[2] bytes.
-- Returns, as XREVRANGE would, those that delay a job or bring it back to the
-- queue, and the last one read. Jobs' results and errors stay behind.
if #KEYS == 0 then return 1 end

local events, bytes, page = tonumber(ARGV[1]), tonumber(ARGV[2]), 10
local kept, last = {}, nil
while events > 0 and bytes > 0 do
  local entries = redis.pcall('XREVRANGE', KEYS[1], last and '(' .. last or '+', '-', 'COUNT', page)
  if entries.err then return entries end
  for _, entry in ipairs(entries) do
    local values, event = entry[2], {}
    for i = 1, #values, 2 do
      event[values[i]] = values[i + 1]
      bytes = bytes - #values[i + 1]
    end
    last = entry[1]
    if event.event == 'delayed' or event.event == 'waiting' and event.prev then
      kept[#kept + 1] = entry
    end
  end
  events = #entries < page and 0 or events - page
end
if last then kept[#kept + 1] = {last, {'event', 'end'}} end
return kept
