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
INSERT INTO "afterword_conversation" VALUES('e728b04204d9d9e31120c1719062a3ba','c1100aa7ee9314d29a836ff3a6246340',NULL,'q3',1798624142.832,1798624142832,'play','{"id":"e728b04204d9d9e31120c1719062a3ba","user":"c1100aa7ee9314d29a836ff3a6246340","tenant":null,"session":"q3","title":"play","updated_at":1798624142.832,"version":1798624142832,"positions":4,"head":"r_0004ea392593323b9f3","members":{}}');
INSERT INTO "afterword_conversation" VALUES('6f1f640d7f919999564a957d1eb1cc92','c1100aa7ee9314d29a836ff3a6246340',NULL,'tree',1798624142.294,1798624142319,'play','{"id":"6f1f640d7f919999564a957d1eb1cc92","user":"c1100aa7ee9314d29a836ff3a6246340","tenant":null,"session":"tree","title":"play","updated_at":1798624142.294,"version":1798624142319,"positions":3,"head":"r_00023cb66c26d9952e3","members":{}}');
INSERT INTO "afterword_conversation" VALUES('4f87064c250d897155988232e8270cd9','c1100aa7ee9314d29a836ff3a6246340',NULL,'open',1798624142.375,1798624142740,'play','{"id":"4f87064c250d897155988232e8270cd9","user":"c1100aa7ee9314d29a836ff3a6246340","tenant":null,"session":"open","title":"play","updated_at":1798624142.375,"version":1798624142740,"positions":1,"head":"r_0002a7016e76669307c","members":{}}');
INSERT INTO "afterword_conversation" VALUES('d2c32ab3ff47340a8c37ca70b3af90f8','c1100aa7ee9314d29a836ff3a6246340',NULL,'parked',1798624142.423,1798624142728,'durable','{"id":"d2c32ab3ff47340a8c37ca70b3af90f8","user":"c1100aa7ee9314d29a836ff3a6246340","tenant":null,"session":"parked","title":"durable","updated_at":1798624142.423,"version":1798624142728,"positions":1,"head":"r_00057530af34b3ea57f","members":{}}');
CREATE TABLE afterword_count (
    hour bigint NOT NULL,
    name text NOT NULL,
    count bigint NOT NULL,
    PRIMARY KEY (hour, name)
);
INSERT INTO "afterword_count" VALUES(499617,'ended:completed',5);
INSERT INTO "afterword_count" VALUES(499617,'first_text:37',1);
INSERT INTO "afterword_count" VALUES(499617,'first_text:38',1);
INSERT INTO "afterword_count" VALUES(499617,'tool:27:order',2);
INSERT INTO "afterword_count" VALUES(499617,'first_text:33',3);
INSERT INTO "afterword_count" VALUES(499617,'first_text:32',1);
INSERT INTO "afterword_count" VALUES(499617,'ended:failed',1);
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
INSERT INTO "afterword_draft" VALUES('r_0005accc51e3d4daa4a',NULL,'long expired.
long expired.','{"run":{"id":"r_0005accc51e3d4daa4a","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":null,"input":["Long expired."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":0,"detached":false,"message":null,"text":"","parts":[],"format":"markdown","partial":false,"preview":null,"summary":"Long expired.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":true,"deliveries":[],"created_at":1798624142.049,"detach_at":1798624172.049,"deadline_at":1830160142.049,"expected_at":null,"wakes_at":null,"ended_at":1798624142.081},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_0001a5e0f4b2d0c89c1',1798624142.185,'milestone
fetched
data
rows
save
notes
收入 **rose**. 😀
收入 **rose**. 😀','{"run":{"id":"r_0001a5e0f4b2d0c89c1","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":"r_0005accc51e3d4daa4a","input":[["milestone","Fetched"],["data","rows",[1.5]],["save","notes",{"n":1}],"收入 **rose**. 😀"],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"data","name":"rows"},{"type":"text","text":"收入 **rose**. 😀"}],"format":"markdown","partial":false,"preview":null,"summary":"收入 rose. 😀","progress":null,"milestones":[{"message":"Fetched","at":1798624142.174}],"data":{"rows":[1.5]},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798624142.146,"detach_at":1798624172.146,"deadline_at":1830160142.146,"expected_at":null,"wakes_at":null,"ended_at":1798624142.185},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_0005dedb8fb233ff236',1798624142.247,'reason
hm.
before. 
order
chair
source
https://a.example
after.
before. after.','{"run":{"id":"r_0005dedb8fb233ff236","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":null,"input":[["reason","Hm."],"Before. ",["order","chair"],["source","https://a.example"],"After."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"reasoning","text":"Hm."},{"type":"text","text":"Before. "},{"type":"tool","call":"c1"},{"type":"source","url":"https://a.example","title":null},{"type":"text","text":"After."}],"format":"markdown","partial":false,"preview":null,"summary":"After.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[{"call":"c1","tool":"order","label":null,"state":"ok","stale":false,"partial":false,"fraction":null,"message":null,"elapsed":0.008,"input":null,"output":null,"parent":null,"fallback":false}],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798624142.21,"detach_at":1798624172.21,"deadline_at":1830160142.21,"expected_at":null,"wakes_at":null,"ended_at":1798624142.247},"calls":[{"call":"c1","tool":"order","label":null,"state":"ok","stale":false,"partial":false,"fraction":null,"message":null,"elapsed":0.008,"input":null,"output":null,"parent":null,"fallback":false,"began_at":1798624142.232}]}');
INSERT INTO "afterword_draft" VALUES('r_000aa669b047f0ed965',1798624142.282,'discarded.
discarded.','{"run":{"id":"r_000aa669b047f0ed965","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":"r_0005dedb8fb233ff236","input":["Discarded."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Discarded."}],"format":"markdown","partial":false,"preview":null,"summary":"Discarded.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798624142.262,"detach_at":1798624172.262,"deadline_at":1830160142.262,"expected_at":null,"wakes_at":null,"ended_at":1798624142.282},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_00023cb66c26d9952e3',1798624142.319,'kept.
kept.','{"run":{"id":"r_00023cb66c26d9952e3","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":"r_0005dedb8fb233ff236","input":["Kept."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Kept."}],"format":"markdown","partial":false,"preview":null,"summary":"Kept.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798624142.294,"detach_at":1798624172.294,"deadline_at":1830160142.294,"expected_at":null,"wakes_at":null,"ended_at":1798624142.319},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_00098490c5729e4ba4b',1798624142.359,'cut short
raise
failed
cut short','{"run":{"id":"r_00098490c5729e4ba4b","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":"r_0001a5e0f4b2d0c89c1","input":["Cut short",["raise","failed"]],"files":[],"message_id":null,"state":"failed","cause":"agent_error","error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Cut short"}],"format":"markdown","partial":true,"preview":null,"summary":"Cut short","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798624142.335,"detach_at":1798624172.335,"deadline_at":1830160142.335,"expected_at":1798624142.367,"wakes_at":null,"ended_at":1798624142.359},"calls":[]}');
CREATE TABLE afterword_event (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    version bigint NOT NULL,
    batch bigint NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (run, version, batch)
);
INSERT INTO "afterword_event" VALUES('r_0002a7016e76669307c',1798624142375,0,'[{"type":"run.accepted","agent":"play","input":[["ask","Go on?",{"timeout":3153600000}]],"parent":null,"message":"On it.","detach_at":1798624172.375,"deadline_at":1830160142.375,"author":"ada:季度","expected_at":1798624142.407,"session":"open","run":"r_0002a7016e76669307c","at":1798624142.375}]');
INSERT INTO "afterword_event" VALUES('r_0002a7016e76669307c',1798624142384,1,'[{"type":"run.started","attempt":1,"message":null,"session":"open","run":"r_0002a7016e76669307c","at":1798624142.387}]');
INSERT INTO "afterword_event" VALUES('r_0002a7016e76669307c',1798624142395,0,'[{"type":"question","question":"q1","prompt":"Go on?","choices":null,"details":null,"session":"open","run":"r_0002a7016e76669307c","at":1798624142.395}]');
INSERT INTO "afterword_event" VALUES('r_00057530af34b3ea57f',1798624142423,0,'[{"type":"run.accepted","agent":"durable","input":[["order","desk"],"Ordered. ",["ask","Deliver it?",{"timeout":3153600000}],["incoming"]],"parent":null,"message":"Got it. Working on it…","detach_at":1798624172.423,"deadline_at":1830160142.423,"author":"ada:季度","expected_at":null,"code":"accepted","session":"parked","run":"r_00057530af34b3ea57f","at":1798624142.423}]');
INSERT INTO "afterword_event" VALUES('r_00057530af34b3ea57f',1798624142433,1,'[{"type":"run.started","attempt":1,"message":null,"session":"parked","run":"r_00057530af34b3ea57f","at":1798624142.436},{"type":"tool.started","call":"c1","tool":"order","label":null,"writes":true,"session":"parked","run":"r_00057530af34b3ea57f","at":1798624142.437}]');
INSERT INTO "afterword_event" VALUES('r_00057530af34b3ea57f',1798624142447,0,'[{"type":"tool.ended","call":"c1","tool":"order","state":"ok","stale":false,"partial":false,"elapsed":0.009,"session":"parked","run":"r_00057530af34b3ea57f","at":1798624142.447}]');
INSERT INTO "afterword_event" VALUES('r_00057530af34b3ea57f',1798624142451,2,'[{"type":"draft.delta","session":"parked","run":"r_00057530af34b3ea57f","text":"Ordered. "}]');
INSERT INTO "afterword_event" VALUES('r_00057530af34b3ea57f',1798624142459,0,'[{"type":"question","question":"q1","prompt":"Deliver it?","choices":null,"details":null,"session":"parked","run":"r_00057530af34b3ea57f","at":1798624142.459}]');
INSERT INTO "afterword_event" VALUES('r_00057530af34b3ea57f',1798624142728,0,'[{"type":"message","input":"By noon.","session":"parked","run":"r_00057530af34b3ea57f","at":1798624142.728}]');
INSERT INTO "afterword_event" VALUES('r_0004ea392593323b9f3',1798624142832,0,'[{"type":"run.accepted","agent":"play","input":[["load","notes"],"Queued."],"parent":"r_00098490c5729e4ba4b","message":"On it.","detach_at":1798624172.832,"deadline_at":1830160142.832,"author":"ada:季度","expected_at":1798624142.864,"session":"q3","run":"r_0004ea392593323b9f3","at":1798624142.832}]');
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
INSERT INTO "afterword_item" VALUES('r_0002a7016e76669307c','request','','{"input":[["ask","Go on?",{"timeout":3153600000}]],"claims":{"sub":"ada:季度","iat":1798624142.3684843,"exp":1798627742.3684843},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
INSERT INTO "afterword_item" VALUES('r_0002a7016e76669307c','asked','q1','{"question":"q1","key":"d94baa31f08db921.1","prompt":"Go on?","choices":null,"details":null,"after":0,"state":"open","value":null}');
INSERT INTO "afterword_item" VALUES('r_00057530af34b3ea57f','request','','{"input":[["order","desk"],"Ordered. ",["ask","Deliver it?",{"timeout":3153600000}],["incoming"]],"claims":{"sub":"ada:季度","iat":1798624142.4174504,"exp":1798627742.4174507},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
INSERT INTO "afterword_item" VALUES('r_00057530af34b3ea57f','write','e9543fa301e4cb153db4f6d312362966','{"key":"e9543fa301e4cb153db4f6d312362966","tool":"order","call":"c1","json":"null","saved":false,"began_at":1798624142.437}');
INSERT INTO "afterword_item" VALUES('r_00057530af34b3ea57f','asked','q1','{"question":"q1","key":"7d124fc6e1c96f33.1","prompt":"Deliver it?","choices":null,"details":null,"after":1,"state":"open","value":null}');
INSERT INTO "afterword_item" VALUES('r_00057530af34b3ea57f','message','0','"By noon."');
INSERT INTO "afterword_item" VALUES('r_0004ea392593323b9f3','request','','{"input":[["load","notes"],"Queued."],"claims":{"sub":"ada:季度","iat":1798624142.8255882,"exp":1798627742.8255885},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
CREATE TABLE afterword_journal (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    number bigint NOT NULL,
    record bytea NOT NULL,
    PRIMARY KEY (run, number)
);
INSERT INTO "afterword_journal" VALUES('r_00057530af34b3ea57f',1,X'78012D8E3F4EC33014C6170E9213A024761267E2188CD5B3DF4B15D58923DB2DEA060312EA44B900529BB4A5828D1955A103524FD0DB9022B64F9FBE3FBFC57A42F37390F11C09429E2790C6108922E32462192B0C4596A1D85A52C6A27BDEDCD9D2935B9E03CA13CE0A6061445CC92861287991228B6296C6799AB60E4A5C3EB67EDED0BB37465F3B0FD613B60AB45EA9A8BD98DDB04AB6D320491FFEC7BF3B0733C2FB7D592B53359A3CF56D0D15ED2F8DE0AFB1294AD2E81EDEC08EA715D5DE9D032508A1008AB34431162B91865C7089181193A9143B6F4695C1E1A89B819ED2F1F6E5A91BA03CADCCE42234F56B18D361DB0CA025E8FEA3B0A61A1503AF0435E977961A1AE2D87764ADB1872D69681CE1E966F1FA35FBF9CC8F57F554EB5FE5AB8D4E');
CREATE TABLE afterword_mailing (
    id text NOT NULL,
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
    notice_at float8,
    asked_at float8,
    cancel_after float8,
    inbox_position bigint,
    duration float8,
    record text NOT NULL,
    PRIMARY KEY (id),
    CHECK (ready_at IS NULL OR process IS NULL),
    CHECK (ended_at IS NULL OR (ready_at IS NULL AND process IS NULL AND asked_at IS NULL))
);
INSERT INTO "afterword_run" VALUES('r_0005accc51e3d4daa4a','c1100aa7ee9314d29a836ff3a6246340',NULL,'e728b04204d9d9e31120c1719062a3ba',1,NULL,'play','','completed',NULL,1798624142.049,1798624142.081,NULL,NULL,NULL,706,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798624142.081,NULL,NULL,1798624142082,3.2000064849853515625e-02,'{"id":"r_0005accc51e3d4daa4a","user":"c1100aa7ee9314d29a836ff3a6246340","tenant":null,"conversation":"e728b04204d9d9e31120c1719062a3ba","session":"q3","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624142.049,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":706,"place":null,"turn_ends_at":1798624172.063,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160142.049,"detach_at":1798624172.049,"detached":null,"quiet_since":1798624142.081,"waited":0,"time_kept":31535999.98600006,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":706,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Long expired.","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624142.063,"first_text_at":1798624142.081,"detached_at":null,"ended_at":1798624142.081,"inbox_position":1798624142082,"seen":false,"seen_by":[],"feedback":null,"notices":{"result":1798624142.081},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":true,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_0001a5e0f4b2d0c89c1','c1100aa7ee9314d29a836ff3a6246340',NULL,'e728b04204d9d9e31120c1719062a3ba',2,'r_0005accc51e3d4daa4a','play','','completed',NULL,1798624142.146,1798624142.185,NULL,NULL,NULL,942,0,0,'e728b04204d9d9e31120c1719062a3ba8a581be8c2b84f32f99ef564',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798624142186,3.9000034332275390625e-02,'{"id":"r_0001a5e0f4b2d0c89c1","user":"c1100aa7ee9314d29a836ff3a6246340","tenant":null,"conversation":"e728b04204d9d9e31120c1719062a3ba","session":"q3","position":2,"parent":"r_0005accc51e3d4daa4a","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624142.146,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":"8a581be8c2b84f32f99ef564","digest":"90a5c1c2cfaa0c0e95ef9c3b","bytes":942,"place":null,"turn_ends_at":1798624172.17,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160142.146,"detach_at":1798624172.146,"detached":null,"quiet_since":1798624142.183,"waited":0,"time_kept":31535999.975999832,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":942,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"收入 rose. 😀","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624142.17,"first_text_at":1798624142.183,"detached_at":null,"ended_at":1798624142.185,"inbox_position":1798624142186,"seen":true,"seen_by":[],"feedback":null,"notices":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_0005dedb8fb233ff236','c1100aa7ee9314d29a836ff3a6246340',NULL,'6f1f640d7f919999564a957d1eb1cc92',1,NULL,'play','','completed',NULL,1798624142.21,1798624142.247,NULL,NULL,NULL,1361,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798624142.247,NULL,NULL,1798624142248,3.69999408721923828125e-02,'{"id":"r_0005dedb8fb233ff236","user":"c1100aa7ee9314d29a836ff3a6246340","tenant":null,"conversation":"6f1f640d7f919999564a957d1eb1cc92","session":"tree","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624142.21,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":1361,"place":null,"turn_ends_at":1798624172.228,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160142.21,"detach_at":1798624172.21,"detached":null,"quiet_since":1798624142.246,"waited":0,"time_kept":31535999.982000113,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":1,"writes_confirmed":1,"longest_draft":0,"folded_bytes":1361,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"After.","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624142.228,"first_text_at":1798624142.233,"detached_at":null,"ended_at":1798624142.247,"inbox_position":1798624142248,"seen":false,"seen_by":[],"feedback":null,"notices":{"result":1798624142.247},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000aa669b047f0ed965','c1100aa7ee9314d29a836ff3a6246340',NULL,'6f1f640d7f919999564a957d1eb1cc92',2,'r_0005dedb8fb233ff236','play','','completed',NULL,1798624142.262,1798624142.282,NULL,NULL,NULL,761,0,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798624142283,1.9999980926513671875e-02,'{"id":"r_000aa669b047f0ed965","user":"c1100aa7ee9314d29a836ff3a6246340","tenant":null,"conversation":"6f1f640d7f919999564a957d1eb1cc92","session":"tree","position":2,"parent":"r_0005dedb8fb233ff236","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624142.262,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":761,"place":null,"turn_ends_at":1798624172.276,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160142.262,"detach_at":1798624172.262,"detached":null,"quiet_since":1798624142.282,"waited":0,"time_kept":31535999.98600006,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":761,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Discarded.","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624142.276,"first_text_at":1798624142.282,"detached_at":null,"ended_at":1798624142.282,"inbox_position":1798624142283,"seen":true,"seen_by":[],"feedback":null,"notices":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_00023cb66c26d9952e3','c1100aa7ee9314d29a836ff3a6246340',NULL,'6f1f640d7f919999564a957d1eb1cc92',3,'r_0005dedb8fb233ff236','play','','completed',NULL,1798624142.294,1798624142.319,NULL,NULL,NULL,746,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798624142.319,NULL,NULL,1798624142320,2.5000095367431640625e-02,'{"id":"r_00023cb66c26d9952e3","user":"c1100aa7ee9314d29a836ff3a6246340","tenant":null,"conversation":"6f1f640d7f919999564a957d1eb1cc92","session":"tree","position":3,"parent":"r_0005dedb8fb233ff236","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624142.294,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":746,"place":null,"turn_ends_at":1798624172.312,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160142.294,"detach_at":1798624172.294,"detached":null,"quiet_since":1798624142.316,"waited":0,"time_kept":31535999.981999874,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":746,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Kept.","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624142.312,"first_text_at":1798624142.316,"detached_at":null,"ended_at":1798624142.319,"inbox_position":1798624142320,"seen":false,"seen_by":[],"feedback":null,"notices":{"result":1798624142.319},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_00098490c5729e4ba4b','c1100aa7ee9314d29a836ff3a6246340',NULL,'e728b04204d9d9e31120c1719062a3ba',3,'r_0001a5e0f4b2d0c89c1','play','','failed','agent_error',1798624142.335,1798624142.359,NULL,NULL,NULL,790,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798624142.359,NULL,NULL,1798624142360,NULL,'{"id":"r_00098490c5729e4ba4b","user":"c1100aa7ee9314d29a836ff3a6246340","tenant":null,"conversation":"e728b04204d9d9e31120c1719062a3ba","session":"q3","position":3,"parent":"r_0001a5e0f4b2d0c89c1","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624142.335,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":790,"place":null,"turn_ends_at":1798624172.349,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160142.335,"detach_at":1798624172.335,"detached":null,"quiet_since":1798624142.3569999,"waited":0,"time_kept":31535999.98600006,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":790,"unfolded_bytes":0,"outcome":"failed","cause":"agent_error","canceled_by":null,"error":null,"exception":{"type":"RuntimeError","message":"failed"},"incomplete":false,"summary":"Cut short","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624142.349,"first_text_at":1798624142.3569999,"detached_at":null,"ended_at":1798624142.359,"inbox_position":1798624142360,"seen":false,"seen_by":[],"feedback":null,"notices":{"result":1798624142.359},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_0002a7016e76669307c','c1100aa7ee9314d29a836ff3a6246340',NULL,'4f87064c250d897155988232e8270cd9',1,NULL,'play','','waiting',NULL,1798624142.375,NULL,NULL,NULL,NULL,248,0,0,NULL,'4f87064c250d897155988232e8270cd9',1798624142.375,1798624142.74,NULL,0,NULL,4952224142.395,NULL,1798624142.395,1798624142.395,NULL,NULL,NULL,'{"id":"r_0002a7016e76669307c","user":"c1100aa7ee9314d29a836ff3a6246340","tenant":null,"conversation":"4f87064c250d897155988232e8270cd9","session":"open","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624142.375,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":248,"place":null,"turn_ends_at":1798624172.384,"ready_at":1798624142.74,"lease":null,"attempt":1,"starts_used":0,"orphaned_at":1798624142.74,"watched":false,"deadline_at":1830160142.386,"detach_at":1798624172.375,"detached":null,"quiet_since":1798624142.389,"waited":0,"time_kept":31535999.990999937,"time_given_back":0.010999917984008789,"question":{"question":"q1","prompt":"Go on?","choices":[],"by_link":false,"asked_at":1798624142.395,"closes_at":4952224142.395},"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":1163,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624142.384,"first_text_at":null,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"notices":{"question":1798624142.395},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_00057530af34b3ea57f','c1100aa7ee9314d29a836ff3a6246340',NULL,'d2c32ab3ff47340a8c37ca70b3af90f8',1,NULL,'durable','','waiting',NULL,1798624142.423,NULL,NULL,NULL,NULL,342,0,0,NULL,'d2c32ab3ff47340a8c37ca70b3af90f8',1798624142.423,NULL,NULL,0,NULL,4952224142.459,NULL,1798624142.459,1798624142.459,NULL,NULL,NULL,'{"id":"r_00057530af34b3ea57f","user":"c1100aa7ee9314d29a836ff3a6246340","tenant":null,"conversation":"d2c32ab3ff47340a8c37ca70b3af90f8","session":"parked","position":1,"parent":null,"agent":"durable","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","durable":true,"steerable":true,"on_end":true},"created_at":1798624142.423,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":342,"place":null,"turn_ends_at":1798624172.433,"ready_at":null,"lease":null,"attempt":1,"starts_used":0,"orphaned_at":null,"watched":false,"deadline_at":1830160142.4310002,"detach_at":1798624172.423,"detached":null,"quiet_since":1798624142.454,"waited":0,"time_kept":31535999.972000122,"time_given_back":0.00800013542175293,"question":{"question":"q1","prompt":"Deliver it?","choices":[],"by_link":false,"asked_at":1798624142.459,"closes_at":4952224142.459},"answers":{},"messages":{"faf046b51729019ced9286d4":"bc8f9a6ea98120fc9b7aa762"},"senders":{},"guests":[],"message_bytes":10,"messages_read":0,"calls":{},"writes_begun":1,"writes_confirmed":1,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":2373,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624142.433,"first_text_at":1798624142.454,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"notices":{"question":1798624142.459},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_0004ea392593323b9f3','c1100aa7ee9314d29a836ff3a6246340',NULL,'e728b04204d9d9e31120c1719062a3ba',4,'r_00098490c5729e4ba4b','play','','queued',NULL,1798624142.832,NULL,NULL,NULL,NULL,222,0,0,NULL,'e728b04204d9d9e31120c1719062a3ba',1798624142.832,1798624142.832,NULL,0,NULL,1798624172.832,NULL,NULL,NULL,NULL,NULL,NULL,'{"id":"r_0004ea392593323b9f3","user":"c1100aa7ee9314d29a836ff3a6246340","tenant":null,"conversation":"e728b04204d9d9e31120c1719062a3ba","session":"q3","position":4,"parent":"r_00098490c5729e4ba4b","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624142.832,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":222,"place":"turn","turn_ends_at":null,"ready_at":1798624142.832,"lease":null,"attempt":0,"starts_used":0,"orphaned_at":null,"watched":false,"deadline_at":1830160142.832,"detach_at":1798624172.832,"detached":null,"quiet_since":1798624142.832,"waited":0,"time_kept":null,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":497,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":null,"first_text_at":null,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"notices":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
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
INSERT INTO "afterword_setting" VALUES('id','da982c44617d2ebb');
INSERT INTO "afterword_setting" VALUES('secret','2ff3a17c2f9b3f860fb081b637b386cc492d2bdf8058197f30b70fcb4aeef909');
INSERT INTO "afterword_setting" VALUES('partitions','16');
INSERT INTO "afterword_setting" VALUES('redis','c5753b65524e3423');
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
INSERT INTO "afterword_state" VALUES('e728b04204d9d9e31120c1719062a3ba','645dd68dfe8e55b5bc364f7a',12,'{"n":1}');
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
INSERT INTO "afterword_usage" VALUES('c1100aa7ee9314d29a836ff3a6246340','2026-12-30','play','',NULL,6,0,0,102);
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
INSERT INTO "afterword_user" VALUES('c1100aa7ee9314d29a836ff3a6246340','ada:季度',NULL,'ada:季度',NULL,NULL,NULL,'{"key":"c1100aa7ee9314d29a836ff3a6246340","name":"ada:季度","revoked_at":null,"erased_at":null,"erasing":false,"unended":3,"bytes":6130,"files":0,"file_bytes":0,"submits":10,"submits_since":1798624142.049,"unread":4,"inbox_version":1798624142360,"inbox_last":"r_00098490c5729e4ba4b","questions_version":1798624142459,"contacts":{"email":"ada@example.com"},"contacts_at":1798624141.991,"preferences":{"when":"unseen","milestones":false,"content":"summary","locale":"zh","timezone":"Asia/Shanghai"},"devices":{},"unsubscribes":0,"unsubscribed":{},"link_key":"TUR8Nff5pQjMtyX2ONbNjg","digest_ends_at":null}');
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
CREATE INDEX afterword_run_leased ON afterword_run (process) WHERE process IS NOT NULL;
CREATE INDEX afterword_run_timers ON afterword_run (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX afterword_run_hooks ON afterword_run (agent, hook_at) WHERE hook_at IS NOT NULL;
CREATE INDEX afterword_run_notices ON afterword_run (via, notice_at) WHERE notice_at IS NOT NULL;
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
SELECT r.id, u.tenant, u.name AS user_id, c.session, r.agent, r.state, r.cause, r.created_at,
    r.ended_at, r.input_tokens, r.output_tokens, r.rating
FROM afterword_run r
JOIN afterword_conversation c ON c.id = r.conversation
JOIN afterword_user u ON u.key = r.user_key;
COMMIT;
