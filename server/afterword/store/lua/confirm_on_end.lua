--#use run
-- The app's `on_end` has returned for this run, so it is not asked for again.
-- args: run
local run = load_run(args.run)
if run then
  clear_timers(run, { 'on_end' })
  update(run, { on_end = false })
end
return reply()
