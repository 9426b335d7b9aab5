--#use clocks
--#use calls
-- The fast path: for each writer in a partition, checks its fence, numbers its events, logs and publishes them.
-- A repeated batch changes nothing. A batch with no events only says that its writer is alive.
-- args, as columns: runs, paths, fences (expected), following (the fences afterwards), bodies (lists of events);
--   and notes, by run, for the few batches that do more than add events.
local runs, paths, fences, following, bodies = args.runs, args.paths, args.fences, args.following, args.bodies
local stored = call('HMGET', base .. 'fences', unpack(runs))
local logs, channels, time = base .. 'u:', base .. config.channel, tostring(now)
local advanced, spoke, beat, refused, answers = {}, {}, {}, nil, nil

local function apply_notes(run, notes)
  track_calls(run, notes.opened, notes.closed)
  if notes.summary then call('HSET', run.key .. ':work', 'summary', notes.summary) end
  if notes.first_text then call('HSETNX', run.key, 'first_text_at', time) end
  if notes.milestone then owe_milestone(run, notes.milestone) end
end

local function look_for_answer(run, question)
  if run.question == question then return end
  local work = run.key .. ':work'
  local value = call('HGET', work, 'answer:' .. call('HGET', work, 'key_of:' .. question))
  answers = answers or {}
  answers[run.id] = { question = question, value = value or nil, remaining = remaining(run) }
end

for i = 1, #runs do
  local id, fence = runs[i], stored[i]
  local notes = args.notes[id]
  if fence == fences[i] and fence ~= following[i] then
    local log, channel = logs .. paths[i] .. ':log', channels .. paths[i]
    for _, body in ipairs(bodies[i]) do
      call('SPUBLISH', channel, '{"seq":' .. call('XADD', log, '0-*', 'e', body):sub(3) .. ',' .. body)
    end
    local n = #spoke
    advanced[n + 1], advanced[n + 2], spoke[n + 1], spoke[n + 2] = id, following[i], id, time
    if notes then apply_notes(load_run(id), notes) end
  elseif fence == following[i] then
    beat[#beat + 1] = id
    beat[#beat + 1] = time
  else
    local run = load_run(id) or {}
    refused, notes = refused or {}, nil
    refused[id] = { fence = fence or nil, state = run.ending, cause = run.cause, exists = run.id ~= nil }
  end
  if notes and notes.asking then look_for_answer(load_run(id), notes.asking) end
end

if #spoke > 0 then
  call('HSET', base .. 'fences', unpack(advanced))
  call('HSET', base .. 'spoke', unpack(spoke))
end
-- A full Redis refuses this, and a writer must still learn that it was stopped.
if #beat > 0 then redis.pcall('HSET', base .. 'beat', unpack(beat)) end
return reply { rejected = refused, answers = answers }
