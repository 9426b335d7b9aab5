BEGIN TRANSACTION;
CREATE TABLE afterword_attachment (
    conversation text NOT NULL REFERENCES afterword_conversation (id) ON DELETE CASCADE,
    file text NOT NULL,
    user_key text NOT NULL,
    PRIMARY KEY (conversation, file)
);
CREATE TABLE afterword_cached (
    user_key text NOT NULL,
    digest text NOT NULL,
    stored_at float8 NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (user_key, digest)
);
CREATE TABLE afterword_conversation (
    id text NOT NULL,
    user_key text NOT NULL,
    tenant text,
    session text NOT NULL,
    updated_at float8 NOT NULL,
    version bigint NOT NULL,
    words text NOT NULL,
    record text NOT NULL,
    PRIMARY KEY (id)
);
INSERT INTO "afterword_conversation" VALUES('90b19fe4e0314083f09f87f8fe44fe03','46227bf562df23304e4941af26cee91b',NULL,'q3',1798624970.186,1798624970186,'play','{"id":"90b19fe4e0314083f09f87f8fe44fe03","user":"46227bf562df23304e4941af26cee91b","tenant":null,"session":"q3","title":"play","updated_at":1798624970.186,"version":1798624970186,"positions":4,"head":"r_000ce243d96f8173bbd","members":{}}');
INSERT INTO "afterword_conversation" VALUES('49a8f02840ab43bc175cf3ce344eab0b','46227bf562df23304e4941af26cee91b',NULL,'tree',1798624969.772,1798624969785,'play','{"id":"49a8f02840ab43bc175cf3ce344eab0b","user":"46227bf562df23304e4941af26cee91b","tenant":null,"session":"tree","title":"play","updated_at":1798624969.772,"version":1798624969785,"positions":3,"head":"r_00016e9846c762b9463","members":{}}');
INSERT INTO "afterword_conversation" VALUES('5b67f9e522db80debdd724afe5c49f31','46227bf562df23304e4941af26cee91b',NULL,'open',1798624969.811,1798624970142,'play','{"id":"5b67f9e522db80debdd724afe5c49f31","user":"46227bf562df23304e4941af26cee91b","tenant":null,"session":"open","title":"play","updated_at":1798624969.811,"version":1798624970142,"positions":1,"head":"r_000a6ec83fe2cd3fe60","members":{}}');
INSERT INTO "afterword_conversation" VALUES('f2451b6fc7e60c1c4534ca6b0aef555e','46227bf562df23304e4941af26cee91b',NULL,'parked',1798624969.846,1798624970136,'durable','{"id":"f2451b6fc7e60c1c4534ca6b0aef555e","user":"46227bf562df23304e4941af26cee91b","tenant":null,"session":"parked","title":"durable","updated_at":1798624969.846,"version":1798624970136,"positions":1,"head":"r_000ef1b953bb20629b3","members":{}}');
CREATE TABLE afterword_count (
    hour bigint NOT NULL,
    name text NOT NULL,
    count bigint NOT NULL,
    PRIMARY KEY (hour, name)
);
INSERT INTO "afterword_count" VALUES(499618,'ended:completed',5);
INSERT INTO "afterword_count" VALUES(499618,'first_text:30',1);
INSERT INTO "afterword_count" VALUES(499618,'first_text:32',1);
INSERT INTO "afterword_count" VALUES(499618,'tool:26:order',1);
INSERT INTO "afterword_count" VALUES(499618,'first_text:26',2);
INSERT INTO "afterword_count" VALUES(499618,'first_text:28',1);
INSERT INTO "afterword_count" VALUES(499618,'ended:failed',1);
INSERT INTO "afterword_count" VALUES(499618,'first_text:25',1);
INSERT INTO "afterword_count" VALUES(499618,'tool:24:order',1);
CREATE TABLE afterword_delivery (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    name text NOT NULL,
    user_key text NOT NULL,
    tenant text,
    queue text NOT NULL,
    due_at float8,
    state text NOT NULL,
    changed_at float8 NOT NULL,
    words text NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (run, name)
);
CREATE TABLE afterword_draft (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    whole_since float8,
    words text NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (run)
);
INSERT INTO "afterword_draft" VALUES('r_000f9bac856ff39826f',NULL,'long expired.
long expired.','{"run":{"id":"r_000f9bac856ff39826f","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":null,"input":["Long expired."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":0,"detached":false,"message":null,"text":"","parts":[],"format":"markdown","partial":false,"preview":null,"summary":"Long expired.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":true,"deliveries":[],"created_at":1798624969.619,"detach_at":1798624999.619,"deadline_at":1830160969.619,"expected_at":null,"wakes_at":null,"ended_at":1798624969.637},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_000e98f5c5477bab7d6',1798624969.696,'milestone
fetched
data
rows
save
notes
收入 **rose**. 😀
收入 **rose**. 😀','{"run":{"id":"r_000e98f5c5477bab7d6","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":"r_000f9bac856ff39826f","input":[["milestone","Fetched"],["data","rows",[1.5]],["save","notes",{"n":1}],"收入 **rose**. 😀"],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"data","name":"rows"},{"type":"text","text":"收入 **rose**. 😀"}],"format":"markdown","partial":false,"preview":null,"summary":"收入 rose. 😀","progress":null,"milestones":[{"message":"Fetched","at":1798624969.685}],"data":{"rows":[1.5]},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798624969.676,"detach_at":1798624999.676,"deadline_at":1830160969.676,"expected_at":null,"wakes_at":null,"ended_at":1798624969.696},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_000a371c3a25da355ab',1798624969.738,'reason
hm.
before. 
order
chair
source
https://a.example
after.
before. after.','{"run":{"id":"r_000a371c3a25da355ab","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":null,"input":[["reason","Hm."],"Before. ",["order","chair"],["source","https://a.example"],"After."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"reasoning","text":"Hm."},{"type":"text","text":"Before. "},{"type":"tool","call":"c1"},{"type":"source","url":"https://a.example","title":null},{"type":"text","text":"After."}],"format":"markdown","partial":false,"preview":null,"summary":"After.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[{"call":"c1","tool":"order","label":null,"state":"ok","stale":false,"partial":false,"fraction":null,"message":null,"elapsed":0.008,"input":null,"output":null,"parent":null,"fallback":false}],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798624969.716,"detach_at":1798624999.716,"deadline_at":1830160969.716,"expected_at":null,"wakes_at":null,"ended_at":1798624969.738},"calls":[{"call":"c1","tool":"order","label":null,"state":"ok","stale":false,"partial":false,"fraction":null,"message":null,"elapsed":0.008,"input":null,"output":null,"parent":null,"fallback":false,"began_at":1798624969.726}]}');
INSERT INTO "afterword_draft" VALUES('r_00045d7d3d1d019eb87',1798624969.763,'discarded.
discarded.','{"run":{"id":"r_00045d7d3d1d019eb87","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":"r_000a371c3a25da355ab","input":["Discarded."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Discarded."}],"format":"markdown","partial":false,"preview":null,"summary":"Discarded.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798624969.749,"detach_at":1798624999.749,"deadline_at":1830160969.749,"expected_at":null,"wakes_at":null,"ended_at":1798624969.763},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_00016e9846c762b9463',1798624969.785,'kept.
kept.','{"run":{"id":"r_00016e9846c762b9463","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":"r_000a371c3a25da355ab","input":["Kept."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Kept."}],"format":"markdown","partial":false,"preview":null,"summary":"Kept.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798624969.772,"detach_at":1798624999.772,"deadline_at":1830160969.772,"expected_at":null,"wakes_at":null,"ended_at":1798624969.785},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_000bfcdd8d23ce6fc22',1798624969.803,'cut short
raise
failed
cut short','{"run":{"id":"r_000bfcdd8d23ce6fc22","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":"r_000e98f5c5477bab7d6","input":["Cut short",["raise","failed"]],"files":[],"message_id":null,"state":"failed","cause":"agent_error","error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Cut short"}],"format":"markdown","partial":true,"preview":null,"summary":"Cut short","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798624969.793,"detach_at":1798624999.793,"deadline_at":1830160969.793,"expected_at":1798624969.811,"wakes_at":null,"ended_at":1798624969.803},"calls":[]}');
CREATE TABLE afterword_event (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    version bigint NOT NULL,
    batch bigint NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (run, version, batch)
);
INSERT INTO "afterword_event" VALUES('r_000a6ec83fe2cd3fe60',1798624969811,0,'[{"type":"run.accepted","agent":"play","input":[["ask","Go on?",{"timeout":3153600000}]],"parent":null,"message":"On it.","detach_at":1798624999.811,"deadline_at":1830160969.811,"author":"ada:季度","expected_at":1798624969.8290002,"session":"open","run":"r_000a6ec83fe2cd3fe60","at":1798624969.811}]');
INSERT INTO "afterword_event" VALUES('r_000a6ec83fe2cd3fe60',1798624969820,1,'[{"type":"run.started","attempt":1,"message":null,"session":"open","run":"r_000a6ec83fe2cd3fe60","at":1798624969.822}]');
INSERT INTO "afterword_event" VALUES('r_000a6ec83fe2cd3fe60',1798624969826,0,'[{"type":"question","question":"q1","prompt":"Go on?","choices":null,"details":null,"session":"open","run":"r_000a6ec83fe2cd3fe60","at":1798624969.826}]');
INSERT INTO "afterword_event" VALUES('r_000ef1b953bb20629b3',1798624969846,0,'[{"type":"run.accepted","agent":"durable","input":[["order","desk"],"Ordered. ",["ask","Deliver it?",{"timeout":3153600000}],["incoming"]],"parent":null,"message":"Got it. Working on it…","detach_at":1798624999.846,"deadline_at":1830160969.846,"author":"ada:季度","expected_at":null,"code":"accepted","session":"parked","run":"r_000ef1b953bb20629b3","at":1798624969.846}]');
INSERT INTO "afterword_event" VALUES('r_000ef1b953bb20629b3',1798624969852,1,'[{"type":"run.started","attempt":1,"message":null,"session":"parked","run":"r_000ef1b953bb20629b3","at":1798624969.855},{"type":"tool.started","call":"c1","tool":"order","label":null,"writes":true,"session":"parked","run":"r_000ef1b953bb20629b3","at":1798624969.855}]');
INSERT INTO "afterword_event" VALUES('r_000ef1b953bb20629b3',1798624969861,0,'[{"type":"tool.ended","call":"c1","tool":"order","state":"ok","stale":false,"partial":false,"elapsed":0.005,"session":"parked","run":"r_000ef1b953bb20629b3","at":1798624969.861}]');
INSERT INTO "afterword_event" VALUES('r_000ef1b953bb20629b3',1798624969865,2,'[{"type":"draft.delta","session":"parked","run":"r_000ef1b953bb20629b3","text":"Ordered. "}]');
INSERT INTO "afterword_event" VALUES('r_000ef1b953bb20629b3',1798624969874,0,'[{"type":"question","question":"q1","prompt":"Deliver it?","choices":null,"details":null,"session":"parked","run":"r_000ef1b953bb20629b3","at":1798624969.874}]');
INSERT INTO "afterword_event" VALUES('r_000ef1b953bb20629b3',1798624970136,0,'[{"type":"message","input":"By noon.","session":"parked","run":"r_000ef1b953bb20629b3","at":1798624970.136}]');
INSERT INTO "afterword_event" VALUES('r_000ce243d96f8173bbd',1798624970186,0,'[{"type":"run.accepted","agent":"play","input":[["load","notes"],"Queued."],"parent":"r_000bfcdd8d23ce6fc22","message":"On it.","detach_at":1798625000.186,"deadline_at":1830160970.186,"author":"ada:季度","expected_at":1798624970.2040002,"session":"q3","run":"r_000ce243d96f8173bbd","at":1798624970.186}]');
CREATE TABLE afterword_file (
    user_key text NOT NULL,
    id text NOT NULL,
    path text NOT NULL,
    unused_since float8,
    json text NOT NULL,
    PRIMARY KEY (user_key, id)
);
CREATE TABLE afterword_garbage (
    path text NOT NULL,
    due_at float8 NOT NULL,
    PRIMARY KEY (path)
);
CREATE TABLE afterword_guest (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    user_key text NOT NULL,
    PRIMARY KEY (run, user_key)
);
CREATE TABLE afterword_item (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    kind text NOT NULL,
    name text NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (run, kind, name)
);
INSERT INTO "afterword_item" VALUES('r_000a6ec83fe2cd3fe60','request','','{"input":[["ask","Go on?",{"timeout":3153600000}]],"claims":{"sub":"ada:季度","iat":1798624969.8085856,"exp":1798628569.8085856},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
INSERT INTO "afterword_item" VALUES('r_000a6ec83fe2cd3fe60','asked','q1','{"question":"q1","key":"d94baa31f08db921.1","prompt":"Go on?","choices":null,"details":null,"after":0,"state":"open","value":null}');
INSERT INTO "afterword_item" VALUES('r_000ef1b953bb20629b3','request','','{"input":[["order","desk"],"Ordered. ",["ask","Deliver it?",{"timeout":3153600000}],["incoming"]],"claims":{"sub":"ada:季度","iat":1798624969.8426487,"exp":1798628569.8426487},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
INSERT INTO "afterword_item" VALUES('r_000ef1b953bb20629b3','write','d35dbae8716ea299387948df7e2af64b','{"key":"d35dbae8716ea299387948df7e2af64b","tool":"order","call":"c1","json":"null","saved":false,"began_at":1798624969.855}');
INSERT INTO "afterword_item" VALUES('r_000ef1b953bb20629b3','asked','q1','{"question":"q1","key":"7d124fc6e1c96f33.1","prompt":"Deliver it?","choices":null,"details":null,"after":1,"state":"open","value":null}');
INSERT INTO "afterword_item" VALUES('r_000ef1b953bb20629b3','message','0','"By noon."');
INSERT INTO "afterword_item" VALUES('r_000ce243d96f8173bbd','request','','{"input":[["load","notes"],"Queued."],"claims":{"sub":"ada:季度","iat":1798624970.1827888,"exp":1798628570.182789},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
CREATE TABLE afterword_journal (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    number bigint NOT NULL,
    record bytea NOT NULL,
    PRIMARY KEY (run, number)
);
INSERT INTO "afterword_journal" VALUES('r_000ef1b953bb20629b3',1,X'78012D8E3F4EC33014C6170E9213A0267163470C1C8191B17AF67BAEA23A7164BB45DD00090921215116F636694B0577A842374ED089AB9022B64F9FBE3FBFA7D584E6C788B31C09062C1F4296402C3467241299281C08CE516C1C29EBD0BFAC6F5C11C82F8E11A643944082C7194192E7A9E03913A83925A033261B0F052E1E9A30AFE923586BCE7D0017081B05C62C55DC9CCCB65F25D71A9064F6FFE35FAD8719E1EDAEA8942D6B4381BAA6829276A746F4D758EB820CFABB7770E3694955F0C7480942D040091FAA344D94C8064C308918532A3329B6C18E4A8BFD513B0333A5C3F5EB63DB43055ADAC94918EA5630A6FDA6EE410B30DDA776B61CE99E57829A745B4735F571EC5A72CEBAFD860CD49EF0FBF2BE7A7BBEFAB9389C5553637E0190068D67');
CREATE TABLE afterword_mailing (
    id text NOT NULL,
    tenant text,
    turn bigint NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (id)
);
CREATE TABLE afterword_member (
    id text NOT NULL,
    conversation text NOT NULL REFERENCES afterword_conversation (id) ON DELETE CASCADE,
    user_key text NOT NULL,
    version bigint NOT NULL,
    PRIMARY KEY (id)
);
CREATE TABLE afterword_process (
    id text NOT NULL,
    seen_at float8 NOT NULL,
    alive_until float8 NOT NULL,
    status text NOT NULL,
    PRIMARY KEY (id)
);
CREATE TABLE afterword_reply (
    conversation text NOT NULL REFERENCES afterword_conversation (id) ON DELETE CASCADE,
    digest text NOT NULL,
    run text NOT NULL,
    taken_as text NOT NULL,
    PRIMARY KEY (conversation, digest)
);
CREATE TABLE afterword_run (
    id text NOT NULL,
    user_key text NOT NULL,
    tenant text,
    conversation text REFERENCES afterword_conversation (id),
    position bigint NOT NULL,
    parent text,
    agent text NOT NULL,
    via text NOT NULL,
    state text NOT NULL,
    cause text,
    created_at float8 NOT NULL,
    ended_at float8,
    input_tokens bigint,
    output_tokens bigint,
    rating bigint,
    bytes bigint NOT NULL,
    unread bigint NOT NULL,
    watched bigint NOT NULL,
    submit_key text,
    unended_in text,
    unended_since float8,
    ready_at float8,
    process text,
    is_working bigint NOT NULL,
    standing text,
    wake_at float8,
    hook_at float8,
    news_at float8,
    asked_at float8,
    cancel_after float8,
    inbox_position bigint,
    duration float8,
    record text NOT NULL,
    PRIMARY KEY (id),
    CHECK (ready_at IS NULL OR process IS NULL),
    CHECK (ended_at IS NULL OR (ready_at IS NULL AND process IS NULL AND asked_at IS NULL))
);
INSERT INTO "afterword_run" VALUES('r_000f9bac856ff39826f','46227bf562df23304e4941af26cee91b',NULL,'90b19fe4e0314083f09f87f8fe44fe03',1,NULL,'play','','completed',NULL,1798624969.619,1798624969.637,NULL,NULL,NULL,706,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798624969.637,NULL,NULL,1798624969638,1.8000125885009765625e-02,'{"id":"r_000f9bac856ff39826f","user":"46227bf562df23304e4941af26cee91b","tenant":null,"conversation":"90b19fe4e0314083f09f87f8fe44fe03","session":"q3","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624969.619,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":706,"place":null,"turn_ends_at":1798624999.628,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160969.619,"detach_at":1798624999.619,"detached":null,"quiet_since":1798624969.6360002,"waited":0,"time_kept":31535999.990999937,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":706,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Long expired.","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624969.628,"first_text_at":1798624969.6360002,"detached_at":null,"ended_at":1798624969.637,"inbox_position":1798624969638,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798624969.637},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":true,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000e98f5c5477bab7d6','46227bf562df23304e4941af26cee91b',NULL,'90b19fe4e0314083f09f87f8fe44fe03',2,'r_000f9bac856ff39826f','play','','completed',NULL,1798624969.676,1798624969.696,NULL,NULL,NULL,942,0,0,'90b19fe4e0314083f09f87f8fe44fe038a581be8c2b84f32f99ef564',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798624969697,1.9999980926513671875e-02,'{"id":"r_000e98f5c5477bab7d6","user":"46227bf562df23304e4941af26cee91b","tenant":null,"conversation":"90b19fe4e0314083f09f87f8fe44fe03","session":"q3","position":2,"parent":"r_000f9bac856ff39826f","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624969.676,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":"8a581be8c2b84f32f99ef564","digest":"90a5c1c2cfaa0c0e95ef9c3b","bytes":942,"place":null,"turn_ends_at":1798624999.682,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160969.676,"detach_at":1798624999.676,"detached":null,"quiet_since":1798624969.696,"waited":0,"time_kept":31535999.994000196,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":942,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"收入 rose. 😀","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624969.682,"first_text_at":1798624969.696,"detached_at":null,"ended_at":1798624969.696,"inbox_position":1798624969697,"seen":true,"seen_by":[],"feedback":null,"news":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000a371c3a25da355ab','46227bf562df23304e4941af26cee91b',NULL,'49a8f02840ab43bc175cf3ce344eab0b',1,NULL,'play','','completed',NULL,1798624969.716,1798624969.738,NULL,NULL,NULL,1364,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798624969.738,NULL,NULL,1798624969739,2.1999835968017578125e-02,'{"id":"r_000a371c3a25da355ab","user":"46227bf562df23304e4941af26cee91b","tenant":null,"conversation":"49a8f02840ab43bc175cf3ce344eab0b","session":"tree","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624969.716,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":1364,"place":null,"turn_ends_at":1798624999.722,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160969.716,"detach_at":1798624999.716,"detached":null,"quiet_since":1798624969.738,"waited":0,"time_kept":31535999.994000196,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":1,"writes_confirmed":1,"longest_draft":0,"folded_bytes":1364,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"After.","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624969.722,"first_text_at":1798624969.727,"detached_at":null,"ended_at":1798624969.738,"inbox_position":1798624969739,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798624969.738},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_00045d7d3d1d019eb87','46227bf562df23304e4941af26cee91b',NULL,'49a8f02840ab43bc175cf3ce344eab0b',2,'r_000a371c3a25da355ab','play','','completed',NULL,1798624969.749,1798624969.763,NULL,NULL,NULL,761,0,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798624969764,1.399993896484375e-02,'{"id":"r_00045d7d3d1d019eb87","user":"46227bf562df23304e4941af26cee91b","tenant":null,"conversation":"49a8f02840ab43bc175cf3ce344eab0b","session":"tree","position":2,"parent":"r_000a371c3a25da355ab","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624969.749,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":761,"place":null,"turn_ends_at":1798624999.757,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160969.749,"detach_at":1798624999.749,"detached":null,"quiet_since":1798624969.763,"waited":0,"time_kept":31535999.992000103,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":761,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Discarded.","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624969.757,"first_text_at":1798624969.763,"detached_at":null,"ended_at":1798624969.763,"inbox_position":1798624969764,"seen":true,"seen_by":[],"feedback":null,"news":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_00016e9846c762b9463','46227bf562df23304e4941af26cee91b',NULL,'49a8f02840ab43bc175cf3ce344eab0b',3,'r_000a371c3a25da355ab','play','','completed',NULL,1798624969.772,1798624969.785,NULL,NULL,NULL,746,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798624969.785,NULL,NULL,1798624969786,1.3000011444091796875e-02,'{"id":"r_00016e9846c762b9463","user":"46227bf562df23304e4941af26cee91b","tenant":null,"conversation":"49a8f02840ab43bc175cf3ce344eab0b","session":"tree","position":3,"parent":"r_000a371c3a25da355ab","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624969.772,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":746,"place":null,"turn_ends_at":1798624999.781,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160969.772,"detach_at":1798624999.772,"detached":null,"quiet_since":1798624969.783,"waited":0,"time_kept":31535999.991000175,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":746,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Kept.","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624969.781,"first_text_at":1798624969.783,"detached_at":null,"ended_at":1798624969.785,"inbox_position":1798624969786,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798624969.785},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000bfcdd8d23ce6fc22','46227bf562df23304e4941af26cee91b',NULL,'90b19fe4e0314083f09f87f8fe44fe03',3,'r_000e98f5c5477bab7d6','play','','failed','agent_error',1798624969.793,1798624969.803,NULL,NULL,NULL,790,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798624969.803,NULL,NULL,1798624969804,NULL,'{"id":"r_000bfcdd8d23ce6fc22","user":"46227bf562df23304e4941af26cee91b","tenant":null,"conversation":"90b19fe4e0314083f09f87f8fe44fe03","session":"q3","position":3,"parent":"r_000e98f5c5477bab7d6","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624969.793,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":790,"place":null,"turn_ends_at":1798624999.798,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160969.793,"detach_at":1798624999.793,"detached":null,"quiet_since":1798624969.803,"waited":0,"time_kept":31535999.994999886,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":790,"unfolded_bytes":0,"outcome":"failed","cause":"agent_error","canceled_by":null,"error":null,"exception":{"type":"RuntimeError","message":"failed"},"incomplete":false,"summary":"Cut short","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624969.798,"first_text_at":1798624969.803,"detached_at":null,"ended_at":1798624969.803,"inbox_position":1798624969804,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798624969.803},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000a6ec83fe2cd3fe60','46227bf562df23304e4941af26cee91b',NULL,'5b67f9e522db80debdd724afe5c49f31',1,NULL,'play','','waiting',NULL,1798624969.811,NULL,NULL,NULL,NULL,248,0,0,NULL,'5b67f9e522db80debdd724afe5c49f31',1798624969.811,1798624970.142,NULL,0,NULL,4952224969.826,NULL,1798624969.826,1798624969.826,NULL,NULL,NULL,'{"id":"r_000a6ec83fe2cd3fe60","user":"46227bf562df23304e4941af26cee91b","tenant":null,"conversation":"5b67f9e522db80debdd724afe5c49f31","session":"open","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624969.811,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":248,"place":null,"turn_ends_at":1798624999.82,"ready_at":1798624970.142,"lease":null,"attempt":1,"starts_used":0,"orphaned_at":1798624970.142,"watched":false,"deadline_at":1830160969.8170002,"detach_at":1798624999.811,"detached":null,"quiet_since":1798624969.823,"waited":0,"time_kept":31535999.991000175,"time_given_back":0.006000041961669922,"question":{"question":"q1","prompt":"Go on?","choices":[],"by_link":false,"asked_at":1798624969.826,"closes_at":4952224969.826},"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":1167,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624969.82,"first_text_at":null,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"news":{"question":1798624969.826},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000ef1b953bb20629b3','46227bf562df23304e4941af26cee91b',NULL,'f2451b6fc7e60c1c4534ca6b0aef555e',1,NULL,'durable','','waiting',NULL,1798624969.846,NULL,NULL,NULL,NULL,342,0,0,NULL,'f2451b6fc7e60c1c4534ca6b0aef555e',1798624969.846,NULL,NULL,0,NULL,4.95222496987400054952e+09,NULL,1798624969.874,1798624969.874,NULL,NULL,NULL,'{"id":"r_000ef1b953bb20629b3","user":"46227bf562df23304e4941af26cee91b","tenant":null,"conversation":"f2451b6fc7e60c1c4534ca6b0aef555e","session":"parked","position":1,"parent":null,"agent":"durable","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","durable":true,"steerable":true,"on_end":true},"created_at":1798624969.846,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":342,"place":null,"turn_ends_at":1798624999.852,"ready_at":null,"lease":null,"attempt":1,"starts_used":0,"orphaned_at":null,"watched":false,"deadline_at":1830160969.855,"detach_at":1798624999.846,"detached":null,"quiet_since":1798624969.868,"waited":0,"time_kept":31535999.980999947,"time_given_back":0.009000062942504883,"question":{"question":"q1","prompt":"Deliver it?","choices":[],"by_link":false,"asked_at":1798624969.874,"closes_at":4952224969.874001},"answers":{},"messages":{"caaf4da7e76dcaf123d7592b":"bc8f9a6ea98120fc9b7aa762"},"senders":{},"guests":[],"message_bytes":10,"messages_read":0,"calls":{},"writes_begun":1,"writes_confirmed":1,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":2373,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624969.852,"first_text_at":1798624969.868,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"news":{"question":1798624969.874},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000ce243d96f8173bbd','46227bf562df23304e4941af26cee91b',NULL,'90b19fe4e0314083f09f87f8fe44fe03',4,'r_000bfcdd8d23ce6fc22','play','','queued',NULL,1798624970.186,NULL,NULL,NULL,NULL,221,0,0,NULL,'90b19fe4e0314083f09f87f8fe44fe03',1798624970.186,1798624970.186,NULL,0,NULL,1798625000.186,NULL,NULL,NULL,NULL,NULL,NULL,'{"id":"r_000ce243d96f8173bbd","user":"46227bf562df23304e4941af26cee91b","tenant":null,"conversation":"90b19fe4e0314083f09f87f8fe44fe03","session":"q3","position":4,"parent":"r_000bfcdd8d23ce6fc22","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624970.186,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":221,"place":"turn","turn_ends_at":null,"ready_at":1798624970.186,"lease":null,"attempt":0,"starts_used":0,"orphaned_at":null,"watched":false,"deadline_at":1830160970.186,"detach_at":1798625000.186,"detached":null,"quiet_since":1798624970.186,"waited":0,"time_kept":null,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":501,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":null,"first_text_at":null,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"news":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
CREATE TABLE afterword_schedule (
    user_key text NOT NULL,
    digest text NOT NULL,
    tenant text,
    agent text NOT NULL,
    target text,
    due_at float8,
    record text NOT NULL,
    PRIMARY KEY (user_key, digest)
);
CREATE TABLE afterword_setting (
    name text NOT NULL,
    value text NOT NULL,
    PRIMARY KEY (name)
);
INSERT INTO "afterword_setting" VALUES('format','3');
INSERT INTO "afterword_setting" VALUES('id','9eb7e072f525390c');
INSERT INTO "afterword_setting" VALUES('secret','2040ccc2a57d8ea0904b5848b36221c50974b833ffc3a3057445ab9496f08279');
INSERT INTO "afterword_setting" VALUES('partitions','16');
INSERT INTO "afterword_setting" VALUES('redis','9479f39357e2c7f0');
INSERT INTO "afterword_setting" VALUES('upgrade:nothing_old','seen');
INSERT INTO "afterword_setting" VALUES('agent:play','{"name":"play","ack":"On it.","budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":null,"durable":false,"steerable":false,"concurrency":null,"names_answers":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:tiers','{"name":"tiers","ack":null,"budget":{"reassure_after":0.4,"detach_after":1.0,"deadline":60.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":null,"durable":false,"steerable":false,"concurrency":null,"names_answers":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:short','{"name":"short","ack":null,"budget":{"reassure_after":0.4,"detach_after":1.0,"deadline":3.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":null,"durable":false,"steerable":false,"concurrency":null,"names_answers":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:foreground','{"name":"foreground","ack":null,"budget":{"reassure_after":15.0,"detach_after":null,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":null,"durable":false,"steerable":false,"concurrency":null,"names_answers":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:attached','{"name":"attached","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"cancel","if_busy":"queue","attempts":null,"durable":false,"steerable":false,"concurrency":null,"names_answers":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:once','{"name":"once","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":1,"durable":false,"steerable":false,"concurrency":null,"names_answers":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:reject','{"name":"reject","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"reject","attempts":null,"durable":false,"steerable":false,"concurrency":null,"names_answers":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:interrupt','{"name":"interrupt","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"interrupt","attempts":null,"durable":false,"steerable":false,"concurrency":null,"names_answers":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:steerable','{"name":"steerable","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":null,"durable":false,"steerable":true,"concurrency":null,"names_answers":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:durable','{"name":"durable","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":null,"durable":true,"steerable":true,"concurrency":null,"names_answers":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:parallel','{"name":"parallel","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"parallel","attempts":null,"durable":false,"steerable":false,"concurrency":null,"names_answers":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:echo','{"name":"echo","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":null,"durable":false,"steerable":false,"concurrency":null,"names_answers":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:listener','{"name":"listener","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":null,"durable":false,"steerable":true,"concurrency":null,"names_answers":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('tool:order','15');
INSERT INTO "afterword_setting" VALUES('tool:look_for','3');
INSERT INTO "afterword_setting" VALUES('timeouts','{"tools":{},"agents":{"play":{"reassure_after":null,"deadline":31536000.0},"durable":{"reassure_after":null,"deadline":31536000.0}}}');
CREATE TABLE afterword_slack_thread (
    conversation text NOT NULL REFERENCES afterword_conversation (id) ON DELETE CASCADE,
    thread text NOT NULL,
    run text NOT NULL,
    PRIMARY KEY (conversation, thread)
);
CREATE TABLE afterword_slack_work (
    id text NOT NULL,
    kind text NOT NULL,
    thread text NOT NULL,
    created_at float8 NOT NULL,
    due_at float8,
    token text,
    asked_at float8,
    json text NOT NULL,
    PRIMARY KEY (id)
);
CREATE TABLE afterword_state (
    conversation text NOT NULL REFERENCES afterword_conversation (id) ON DELETE CASCADE,
    digest text NOT NULL,
    bytes bigint NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (conversation, digest)
);
INSERT INTO "afterword_state" VALUES('90b19fe4e0314083f09f87f8fe44fe03','645dd68dfe8e55b5bc364f7a',12,'{"n":1}');
CREATE TABLE afterword_tenant (
    name text NOT NULL,
    concurrency bigint,
    delete_after float8,
    erasing_since float8,
    record text NOT NULL,
    PRIMARY KEY (name)
);
CREATE TABLE afterword_usage (
    user_key text NOT NULL,
    day text NOT NULL,
    agent text NOT NULL,
    model text NOT NULL,
    tenant text,
    runs bigint NOT NULL DEFAULT 0,
    input_tokens bigint NOT NULL DEFAULT 0,
    output_tokens bigint NOT NULL DEFAULT 0,
    waited_ms bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (user_key, day, agent, model)
);
INSERT INTO "afterword_usage" VALUES('46227bf562df23304e4941af26cee91b','2026-12-30','play','',NULL,6,0,0,43);
CREATE TABLE afterword_user (
    key text NOT NULL,
    name text,
    tenant text,
    words text,
    slack text,
    revoked_at float8,
    erasing_since float8,
    record text NOT NULL,
    PRIMARY KEY (key)
);
INSERT INTO "afterword_user" VALUES('46227bf562df23304e4941af26cee91b','ada:季度',NULL,'ada:季度',NULL,NULL,NULL,'{"key":"46227bf562df23304e4941af26cee91b","name":"ada:季度","revoked_at":null,"erased_at":null,"erasing":false,"unended":3,"bytes":6132,"files":0,"file_bytes":0,"submits":10,"submits_since":1798624969.619,"unread":4,"inbox_version":1798624969804,"inbox_last":"r_000bfcdd8d23ce6fc22","questions_version":1798624969874,"contacts":{"email":"ada@example.com"},"contacts_at":1798624969.584,"preferences":{"when":"unseen","milestones":false,"content":"summary","locale":"zh","timezone":"Asia/Shanghai"},"devices":{},"unsubscribes":0,"unsubscribed":{},"link_key":"kOIrm8d9CHP_qLxCrdmjcg","digest_ends_at":null}');
CREATE INDEX afterword_usage_by_day ON afterword_usage (day);
CREATE INDEX afterword_usage_of_tenant ON afterword_usage (tenant, day) WHERE tenant IS NOT NULL;
CREATE INDEX afterword_user_of_tenant ON afterword_user (tenant, key) WHERE tenant IS NOT NULL;
CREATE INDEX afterword_user_slack ON afterword_user (slack) WHERE slack IS NOT NULL;
CREATE INDEX afterword_user_revoked ON afterword_user (revoked_at) WHERE revoked_at IS NOT NULL;
CREATE INDEX afterword_user_erasing ON afterword_user (erasing_since) WHERE erasing_since IS NOT NULL;
CREATE INDEX afterword_conversation_listed ON afterword_conversation (user_key, updated_at, id);
CREATE INDEX afterword_conversation_used ON afterword_conversation (updated_at);
CREATE INDEX afterword_conversation_of_tenant ON afterword_conversation (tenant, updated_at) WHERE tenant IS NOT NULL;
CREATE INDEX afterword_conversation_changed ON afterword_conversation (version);
CREATE INDEX afterword_member_in ON afterword_member (conversation);
CREATE INDEX afterword_member_user ON afterword_member (user_key);
CREATE INDEX afterword_member_changed ON afterword_member (version);
CREATE UNIQUE INDEX afterword_run_position ON afterword_run (conversation, position);
CREATE UNIQUE INDEX afterword_run_key ON afterword_run (submit_key) WHERE submit_key IS NOT NULL;
CREATE INDEX afterword_run_created ON afterword_run (created_at);
CREATE INDEX afterword_run_of_user ON afterword_run (user_key, created_at);
CREATE INDEX afterword_run_ended ON afterword_run (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX afterword_run_unended ON afterword_run (unended_in) WHERE unended_in IS NOT NULL;
CREATE INDEX afterword_run_live ON afterword_run (unended_since) WHERE unended_since IS NOT NULL;
CREATE INDEX afterword_run_queue ON afterword_run (agent, ready_at) WHERE ready_at IS NOT NULL;
CREATE INDEX afterword_run_ticks ON afterword_run (agent, tenant) WHERE ready_at IS NOT NULL AND via = 'schedule';
CREATE INDEX afterword_run_plain ON afterword_run (created_at) WHERE via = 'notice';
CREATE INDEX afterword_run_plain_of_tenant ON afterword_run (tenant, created_at) WHERE via = 'notice';
CREATE INDEX afterword_run_leased ON afterword_run (process) WHERE process IS NOT NULL;
CREATE INDEX afterword_run_timers ON afterword_run (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX afterword_run_hooks ON afterword_run (agent, hook_at) WHERE hook_at IS NOT NULL;
CREATE INDEX afterword_run_news ON afterword_run (via, news_at) WHERE news_at IS NOT NULL;
CREATE INDEX afterword_run_questions ON afterword_run (user_key, asked_at) WHERE asked_at IS NOT NULL;
CREATE INDEX afterword_run_watched ON afterword_run (cancel_after) WHERE cancel_after IS NOT NULL;
CREATE INDEX afterword_run_inbox ON afterword_run (user_key, inbox_position) WHERE inbox_position IS NOT NULL;
CREATE INDEX afterword_run_durations ON afterword_run (agent, ended_at) WHERE duration IS NOT NULL;
CREATE INDEX afterword_draft_whole ON afterword_draft (whole_since) WHERE whole_since IS NOT NULL;
CREATE INDEX afterword_guest_user ON afterword_guest (user_key);
CREATE INDEX afterword_delivery_queue ON afterword_delivery (queue, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX afterword_delivery_pending ON afterword_delivery (user_key) WHERE due_at IS NOT NULL;
CREATE INDEX afterword_delivery_listed ON afterword_delivery (state, changed_at);
CREATE INDEX afterword_schedule_due ON afterword_schedule (due_at, agent) WHERE due_at IS NOT NULL;
CREATE INDEX afterword_schedule_target ON afterword_schedule (target) WHERE target IS NOT NULL;
CREATE INDEX afterword_mailing_next ON afterword_mailing (turn);
CREATE INDEX afterword_cached_age ON afterword_cached (stored_at);
CREATE INDEX afterword_file_unused ON afterword_file (unused_since) WHERE unused_since IS NOT NULL;
CREATE INDEX afterword_attachment_of_file ON afterword_attachment (file, user_key);
CREATE INDEX afterword_garbage_due ON afterword_garbage (due_at);
CREATE INDEX afterword_slack_thread_named ON afterword_slack_thread (thread);
CREATE INDEX afterword_slack_work_due ON afterword_slack_work (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX afterword_slack_work_thread ON afterword_slack_work (thread) WHERE due_at IS NOT NULL;
CREATE INDEX afterword_slack_work_done ON afterword_slack_work (created_at) WHERE due_at IS NULL;
CREATE VIEW afterword_report AS
SELECT r.id, r.tenant, u.name AS user_id, c.session, r.agent, r.state, r.cause, r.created_at,
    r.ended_at, r.input_tokens, r.output_tokens, r.rating
FROM afterword_run r
JOIN afterword_conversation c ON c.id = r.conversation
JOIN afterword_user u ON u.key = r.user_key;
COMMIT;
