--#use clocks
--#use calls
-- The fast path: for each writer in a partition, checks its fence, numbers its events, logs and publishes them.
-- A repeated batch changes nothing. A batch with no events only says that its writer is alive.
-- args, as columns: runs, paths, fences (expected), following (the fences afterwards), bodies (lists of events);
--   and notes, by run, for the few batches that do more than add events.
local runs, fences, following = args.runs, args.fences, args.following
local stored, time = call('HMGET', base .. 'fences', unpack(runs)), tostring(now)
local taken, advanced, spoke, beat, result = {}, {}, {}, {}, {}

local function report(list, id, value)
  result[list] = result[list] or {}
  result[list][id] = value
end

local function reject(id, fence)
  local run = load_run(id) or {}
  report('rejected', id, { fence = fence or nil, state = run.ending, cause = run.cause, exists = run.id ~= nil })
end

local function apply_notes(run, notes)
  track_calls(run, notes.opened, notes.closed)
  if notes.summary then call('HSET', run.key .. ':work', 'summary', notes.summary) end
  if notes.first_text then call('HSETNX', run.key, 'first_text_at', time) end
  if notes.milestone then owe_milestone(run, notes.milestone) end
end

local function look_for_answer(run, question)
  if run.question == question then return end
  local key = call('HGET', run.key .. ':work', 'key_of:' .. question)
  if not key then return reject(run.id) end -- a failover has lost the question
  local value = call('HGET', run.key .. ':work', 'answer:' .. key)
  report('answers', run.id, { question = question, value = value or nil, remaining = remaining(run) })
end

for i = 1, #runs do
  local id, fence = runs[i], stored[i]
  if fence == following[i] then
    beat[#beat + 1] = id
    beat[#beat + 1] = time
  elseif fence == fences[i] then
    local n = #spoke
    taken[#taken + 1] = i
    advanced[n + 1], advanced[n + 2], spoke[n + 1], spoke[n + 2] = id, following[i], id, time
  else
    reject(id, fence)
  end
end

-- A full Redis refuses a script's first write or none. Its writers must still hear of a stop or an answer.
local function is_refused(...)
  local outcome = redis.pcall('HSET', ...)
  if type(outcome) ~= 'table' then return false end
  return outcome.err:find('OOM', 1, true) or error(outcome)
end

if #taken > 0 and is_refused(base .. 'fences', unpack(advanced)) then
  for _, i in ipairs(taken) do report('deferred', runs[i], true) end
elseif #taken > 0 then
  local logs, channels = base .. 'u:', base .. config.channel
  call('HSET', base .. 'spoke', unpack(spoke))
  for _, i in ipairs(taken) do
    local log, channel = logs .. args.paths[i] .. ':log', channels .. args.paths[i]
    for _, body in ipairs(args.bodies[i]) do
      call('SPUBLISH', channel, '{"seq":' .. call('XADD', log, '0-*', 'e', body):sub(3) .. ',' .. body)
    end
    if args.notes[runs[i]] then apply_notes(load_run(runs[i]), args.notes[runs[i]]) end
  end
end
if #beat > 0 then is_refused(base .. 'beat', unpack(beat)) end

for id, notes in pairs(args.notes) do
  if notes.asking and not (result.rejected and result.rejected[id]) then look_for_answer(load_run(id), notes.asking) end
end
return reply(result)
