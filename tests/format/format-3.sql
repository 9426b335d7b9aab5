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
    notable_version bigint NOT NULL,
    titled_by text,
    words text NOT NULL,
    record text NOT NULL,
    PRIMARY KEY (id)
);
INSERT INTO "afterword_conversation" VALUES('98f7b10f4815e0d4b26f5c1d6c5b5b3f','d5d9f8d0ef8a43c04ab1d0f549af65a7',NULL,'q3',1798689163.938,1798689163938,1798689163938,NULL,'play','{"id":"98f7b10f4815e0d4b26f5c1d6c5b5b3f","user":"d5d9f8d0ef8a43c04ab1d0f549af65a7","tenant":null,"session":"q3","title":"play","titled_by":null,"updated_at":1798689163.938,"version":1798689163938,"notable_version":1798689163938,"positions":4,"head":"r_00046cef2b70a741705","members":{},"is_all_from_slack":false,"barred":[]}');
INSERT INTO "afterword_conversation" VALUES('311e39399f889ddfa9ece63726c99016','d5d9f8d0ef8a43c04ab1d0f549af65a7',NULL,'tree',1798689163.207,1798689163251,1798689163251,NULL,'play','{"id":"311e39399f889ddfa9ece63726c99016","user":"d5d9f8d0ef8a43c04ab1d0f549af65a7","tenant":null,"session":"tree","title":"play","titled_by":null,"updated_at":1798689163.207,"version":1798689163251,"notable_version":1798689163251,"positions":3,"head":"r_00048da3376543d8e81","members":{},"is_all_from_slack":false,"barred":[]}');
INSERT INTO "afterword_conversation" VALUES('6bbddd966fbb9285c70fa57e1516efab','d5d9f8d0ef8a43c04ab1d0f549af65a7',NULL,'open',1798689163.342,1798689163780,1798689163780,NULL,'play','{"id":"6bbddd966fbb9285c70fa57e1516efab","user":"d5d9f8d0ef8a43c04ab1d0f549af65a7","tenant":null,"session":"open","title":"play","titled_by":null,"updated_at":1798689163.342,"version":1798689163780,"notable_version":1798689163780,"positions":1,"head":"r_00092c66221bd83354a","members":{},"is_all_from_slack":false,"barred":[]}');
INSERT INTO "afterword_conversation" VALUES('b0caeda9fdd5eea443e80e622cff31e6','d5d9f8d0ef8a43c04ab1d0f549af65a7',NULL,'parked',1798689163.415,1798689163757,1798689163757,NULL,'durable','{"id":"b0caeda9fdd5eea443e80e622cff31e6","user":"d5d9f8d0ef8a43c04ab1d0f549af65a7","tenant":null,"session":"parked","title":"durable","titled_by":null,"updated_at":1798689163.415,"version":1798689163757,"notable_version":1798689163757,"positions":1,"head":"r_00067dbe565118192fb","members":{},"is_all_from_slack":false,"barred":[]}');
CREATE TABLE afterword_count (
    hour bigint NOT NULL,
    name text NOT NULL,
    count bigint NOT NULL,
    PRIMARY KEY (hour, name)
);
INSERT INTO "afterword_count" VALUES(499635,'ended:completed',5);
INSERT INTO "afterword_count" VALUES(499635,'first_text:45',1);
INSERT INTO "afterword_count" VALUES(499635,'first_text:42',1);
INSERT INTO "afterword_count" VALUES(499635,'tool:36:order',1);
INSERT INTO "afterword_count" VALUES(499635,'first_text:39',1);
INSERT INTO "afterword_count" VALUES(499635,'first_text:37',1);
INSERT INTO "afterword_count" VALUES(499635,'first_text:40',1);
INSERT INTO "afterword_count" VALUES(499635,'ended:failed',1);
INSERT INTO "afterword_count" VALUES(499635,'first_text:38',1);
INSERT INTO "afterword_count" VALUES(499635,'tool:28:order',1);
CREATE TABLE afterword_delivery (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    name text NOT NULL,
    user_key text NOT NULL,
    tenant text,
    via text NOT NULL,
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
INSERT INTO "afterword_draft" VALUES('r_000ccdfa85ac71c243f',NULL,'long expired.
long expired.','{"run":{"id":"r_000ccdfa85ac71c243f","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":null,"input":["Long expired."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":0,"detached":false,"message":null,"text":"","parts":[],"format":"markdown","partial":false,"preview":null,"summary":"Long expired.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":true,"deliveries":[],"created_at":1798689162.728,"detach_at":1798689192.728,"deadline_at":1830225162.728,"expected_at":null,"wakes_at":null,"ended_at":1798689162.802},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_000a89c02493dfb577b',1798689162.998,'milestone
fetched
data
rows
save
notes
收入 **rose**. 😀
收入 **rose**. 😀','{"run":{"id":"r_000a89c02493dfb577b","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":"r_000ccdfa85ac71c243f","input":[["milestone","Fetched"],["data","rows",[1.5]],["save","notes",{"n":1}],"收入 **rose**. 😀"],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"data","name":"rows"},{"type":"text","text":"收入 **rose**. 😀"}],"format":"markdown","partial":false,"preview":null,"summary":"收入 rose. 😀","progress":null,"milestones":[{"message":"Fetched","at":1798689162.979}],"data":{"rows":[1.5]},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798689162.946,"detach_at":1798689192.946,"deadline_at":1830225162.946,"expected_at":null,"wakes_at":null,"ended_at":1798689162.998},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_0002fde2e95a3992415',1798689163.117,'reason
hm.
before. 
order
chair
source
https://a.example
after.
before. after.','{"run":{"id":"r_0002fde2e95a3992415","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":null,"input":[["reason","Hm."],"Before. ",["order","chair"],["source","https://a.example"],"After."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"reasoning","text":"Hm."},{"type":"text","text":"Before. "},{"type":"tool","call":"c1"},{"type":"source","url":"https://a.example","title":null},{"type":"text","text":"After."}],"format":"markdown","partial":false,"preview":null,"summary":"After.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[{"call":"c1","tool":"order","label":null,"state":"ok","stale":false,"partial":false,"fraction":null,"message":null,"elapsed":0.023,"input":null,"output":null,"parent":null,"fallback":false}],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798689163.052,"detach_at":1798689193.052,"deadline_at":1830225163.052,"expected_at":null,"wakes_at":null,"ended_at":1798689163.117},"calls":[{"call":"c1","tool":"order","label":null,"state":"ok","stale":false,"partial":false,"fraction":null,"message":null,"elapsed":0.023,"input":null,"output":null,"parent":null,"fallback":false,"began_at":1798689163.084}]}');
INSERT INTO "afterword_draft" VALUES('r_000b8231b0a43e4aecc',1798689163.181,'discarded.
discarded.','{"run":{"id":"r_000b8231b0a43e4aecc","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":"r_0002fde2e95a3992415","input":["Discarded."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Discarded."}],"format":"markdown","partial":false,"preview":null,"summary":"Discarded.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798689163.141,"detach_at":1798689193.141,"deadline_at":1830225163.141,"expected_at":null,"wakes_at":null,"ended_at":1798689163.181},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_00048da3376543d8e81',1798689163.251,'kept.
kept.','{"run":{"id":"r_00048da3376543d8e81","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":"r_0002fde2e95a3992415","input":["Kept."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Kept."}],"format":"markdown","partial":false,"preview":null,"summary":"Kept.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798689163.207,"detach_at":1798689193.207,"deadline_at":1830225163.207,"expected_at":null,"wakes_at":null,"ended_at":1798689163.251},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_000fd44cfa1b4134068',1798689163.318,'cut short
raise
failed
cut short','{"run":{"id":"r_000fd44cfa1b4134068","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":"r_000a89c02493dfb577b","input":["Cut short",["raise","failed"]],"files":[],"message_id":null,"state":"failed","cause":"agent_error","error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Cut short"}],"format":"markdown","partial":true,"preview":null,"summary":"Cut short","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798689163.279,"detach_at":1798689193.279,"deadline_at":1830225163.279,"expected_at":1798689163.3309999,"wakes_at":null,"ended_at":1798689163.318},"calls":[]}');
CREATE TABLE afterword_event (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    version bigint NOT NULL,
    batch bigint NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (run, version, batch)
);
INSERT INTO "afterword_event" VALUES('r_00092c66221bd83354a',1798689163342,0,'[{"type":"run.accepted","agent":"play","input":[["ask","Go on?",{"timeout":3153600000}]],"parent":null,"message":"On it.","detach_at":1798689193.342,"deadline_at":1830225163.342,"author":"ada:季度","expected_at":1798689163.3939998,"session":"open","run":"r_00092c66221bd83354a","at":1798689163.342}]');
INSERT INTO "afterword_event" VALUES('r_00092c66221bd83354a',1798689163362,1,'[{"type":"run.started","attempt":1,"message":null,"session":"open","run":"r_00092c66221bd83354a","at":1798689163.373}]');
INSERT INTO "afterword_event" VALUES('r_00092c66221bd83354a',1798689163382,0,'[{"type":"question","question":"q1","prompt":"Go on?","choices":null,"details":null,"session":"open","run":"r_00092c66221bd83354a","at":1798689163.382}]');
INSERT INTO "afterword_event" VALUES('r_00067dbe565118192fb',1798689163415,0,'[{"type":"run.accepted","agent":"durable","input":[["order","desk"],"Ordered. ",["ask","Deliver it?",{"timeout":3153600000}],["incoming"]],"parent":null,"message":"Got it. Working on it…","detach_at":1798689193.415,"deadline_at":1830225163.415,"author":"ada:季度","expected_at":null,"code":"accepted","session":"parked","run":"r_00067dbe565118192fb","at":1798689163.415}]');
INSERT INTO "afterword_event" VALUES('r_00067dbe565118192fb',1798689163428,1,'[{"type":"run.started","attempt":1,"message":null,"session":"parked","run":"r_00067dbe565118192fb","at":1798689163.434},{"type":"tool.started","call":"c1","tool":"order","label":null,"writes":true,"session":"parked","run":"r_00067dbe565118192fb","at":1798689163.435}]');
INSERT INTO "afterword_event" VALUES('r_00067dbe565118192fb',1798689163445,0,'[{"type":"tool.ended","call":"c1","tool":"order","state":"ok","stale":false,"partial":false,"elapsed":0.009,"session":"parked","run":"r_00067dbe565118192fb","at":1798689163.445}]');
INSERT INTO "afterword_event" VALUES('r_00067dbe565118192fb',1798689163451,2,'[{"type":"draft.delta","session":"parked","run":"r_00067dbe565118192fb","text":"Ordered. "}]');
INSERT INTO "afterword_event" VALUES('r_00067dbe565118192fb',1798689163466,0,'[{"type":"question","question":"q1","prompt":"Deliver it?","choices":null,"details":null,"session":"parked","run":"r_00067dbe565118192fb","at":1798689163.466}]');
INSERT INTO "afterword_event" VALUES('r_00067dbe565118192fb',1798689163757,0,'[{"type":"message","input":"By noon.","session":"parked","run":"r_00067dbe565118192fb","at":1798689163.757}]');
INSERT INTO "afterword_event" VALUES('r_00046cef2b70a741705',1798689163938,0,'[{"type":"run.accepted","agent":"play","input":[["load","notes"],"Queued."],"parent":"r_000fd44cfa1b4134068","message":"On it.","detach_at":1798689193.938,"deadline_at":1830225163.938,"author":"ada:季度","expected_at":1798689163.9899998,"session":"q3","run":"r_00046cef2b70a741705","at":1798689163.938}]');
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
INSERT INTO "afterword_item" VALUES('r_00092c66221bd83354a','request','','{"input":[["ask","Go on?",{"timeout":3153600000}]],"claims":{"sub":"ada:季度","iat":1798689163.3342886,"exp":1798692763.3342886},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
INSERT INTO "afterword_item" VALUES('r_00092c66221bd83354a','asked','q1','{"question":"q1","key":"d94baa31f08db921.1","prompt":"Go on?","choices":null,"details":null,"after":0,"state":"open","value":null}');
INSERT INTO "afterword_item" VALUES('r_00067dbe565118192fb','request','','{"input":[["order","desk"],"Ordered. ",["ask","Deliver it?",{"timeout":3153600000}],["incoming"]],"claims":{"sub":"ada:季度","iat":1798689163.4060483,"exp":1798692763.4060485},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
INSERT INTO "afterword_item" VALUES('r_00067dbe565118192fb','write','93129f309aec198fa220922c8dcc9a91','{"key":"93129f309aec198fa220922c8dcc9a91","tool":"order","call":"c1","json":"null","saved":false,"began_at":1798689163.435}');
INSERT INTO "afterword_item" VALUES('r_00067dbe565118192fb','asked','q1','{"question":"q1","key":"7d124fc6e1c96f33.1","prompt":"Deliver it?","choices":null,"details":null,"after":1,"state":"open","value":null}');
INSERT INTO "afterword_item" VALUES('r_00067dbe565118192fb','message','0','"By noon."');
INSERT INTO "afterword_item" VALUES('r_00046cef2b70a741705','request','','{"input":[["load","notes"],"Queued."],"claims":{"sub":"ada:季度","iat":1798689163.929844,"exp":1798692763.9298441},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
CREATE TABLE afterword_journal (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    number bigint NOT NULL,
    record bytea NOT NULL,
    PRIMARY KEY (run, number)
);
INSERT INTO "afterword_journal" VALUES('r_00067dbe565118192fb',1,X'78012D8E3F4EC33014C617068E918911254EDAD813C760AC5EFC9EABA84E1CD96E513718901062A01CA14DDA52953B54A15B4FD023700B5CC4F6E9D3F7E7F7BA9AD0FC1CE5994082381303183248B8CA33E2AC6012639EE7C83796A4B1E8DED70FB6F4E416E748A409132A8D05904C0457C0582C18931CA5142092D641898BE7D6CF1BDA7B63F4ADF3603D612B41EBA54CDA8BD98555B29D8682F4E17FFCBB7330237CDC95B53455A3C953DFD650D1EED288FE1A6B559246F7F409763CADA8F6EE1C494E080A88E50399A6816418673C2B10134A8B61C1B7DE8C2A83E1A89B819ED2F1FEE3A50B509E966672119AFA158CE9B069026809BAFF52D6542315780B90937E6BA9A110C7BE236B8D3D6C4843E3084F776FFBEBE4E6677EBCAAA75AFF020BD28C6F');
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
INSERT INTO "afterword_run" VALUES('r_000ccdfa85ac71c243f','d5d9f8d0ef8a43c04ab1d0f549af65a7',NULL,'98f7b10f4815e0d4b26f5c1d6c5b5b3f',1,NULL,'play','','completed',NULL,1798689162.728,1798689162.802,NULL,NULL,NULL,706,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798689162.802,NULL,NULL,1798689162803,7.40001201629638671875e-02,'{"id":"r_000ccdfa85ac71c243f","user":"d5d9f8d0ef8a43c04ab1d0f549af65a7","tenant":null,"conversation":"98f7b10f4815e0d4b26f5c1d6c5b5b3f","session":"q3","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798689162.728,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":706,"place":null,"turn_ends_at":1798689192.758,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830225162.728,"detach_at":1798689192.728,"detached":null,"quiet_since":1798689162.796,"looked_at_by":null,"waited":0,"time_kept":31535999.97000003,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":706,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Long expired.","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798689162.758,"first_text_at":1798689162.796,"detached_at":null,"ended_at":1798689162.802,"inbox_position":1798689162803,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798689162.802},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":true,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000a89c02493dfb577b','d5d9f8d0ef8a43c04ab1d0f549af65a7',NULL,'98f7b10f4815e0d4b26f5c1d6c5b5b3f',2,'r_000ccdfa85ac71c243f','play','','completed',NULL,1798689162.946,1798689162.998,NULL,NULL,NULL,942,0,0,'98f7b10f4815e0d4b26f5c1d6c5b5b3f8a581be8c2b84f32f99ef564',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798689162999,5.19998073577880859375e-02,'{"id":"r_000a89c02493dfb577b","user":"d5d9f8d0ef8a43c04ab1d0f549af65a7","tenant":null,"conversation":"98f7b10f4815e0d4b26f5c1d6c5b5b3f","session":"q3","position":2,"parent":"r_000ccdfa85ac71c243f","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798689162.946,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":"8a581be8c2b84f32f99ef564","digest":"90a5c1c2cfaa0c0e95ef9c3b","bytes":942,"place":null,"turn_ends_at":1798689192.969,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830225162.946,"detach_at":1798689192.946,"detached":null,"quiet_since":1798689162.997,"looked_at_by":null,"waited":0,"time_kept":31535999.976999998,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":942,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"收入 rose. 😀","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798689162.969,"first_text_at":1798689162.997,"detached_at":null,"ended_at":1798689162.998,"inbox_position":1798689162999,"seen":true,"seen_by":[],"feedback":null,"news":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_0002fde2e95a3992415','d5d9f8d0ef8a43c04ab1d0f549af65a7',NULL,'311e39399f889ddfa9ece63726c99016',1,NULL,'play','','completed',NULL,1798689163.052,1798689163.117,NULL,NULL,NULL,1364,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798689163.117,NULL,NULL,1798689163118,6.5000057220458984375e-02,'{"id":"r_0002fde2e95a3992415","user":"d5d9f8d0ef8a43c04ab1d0f549af65a7","tenant":null,"conversation":"311e39399f889ddfa9ece63726c99016","session":"tree","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798689163.052,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":1364,"place":null,"turn_ends_at":1798689193.069,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830225163.052,"detach_at":1798689193.052,"detached":null,"quiet_since":1798689163.114,"looked_at_by":null,"waited":0,"time_kept":31535999.98300004,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":1,"writes_confirmed":1,"longest_draft":0,"folded_bytes":1364,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"After.","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798689163.069,"first_text_at":1798689163.091,"detached_at":null,"ended_at":1798689163.117,"inbox_position":1798689163118,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798689163.117},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000b8231b0a43e4aecc','d5d9f8d0ef8a43c04ab1d0f549af65a7',NULL,'311e39399f889ddfa9ece63726c99016',2,'r_0002fde2e95a3992415','play','','completed',NULL,1798689163.141,1798689163.181,NULL,NULL,NULL,761,0,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798689163182,3.999996185302734375e-02,'{"id":"r_000b8231b0a43e4aecc","user":"d5d9f8d0ef8a43c04ab1d0f549af65a7","tenant":null,"conversation":"311e39399f889ddfa9ece63726c99016","session":"tree","position":2,"parent":"r_0002fde2e95a3992415","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798689163.141,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":761,"place":null,"turn_ends_at":1798689193.161,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830225163.141,"detach_at":1798689193.141,"detached":null,"quiet_since":1798689163.175,"looked_at_by":null,"waited":0,"time_kept":31535999.98000002,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":761,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Discarded.","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798689163.161,"first_text_at":1798689163.175,"detached_at":null,"ended_at":1798689163.181,"inbox_position":1798689163182,"seen":true,"seen_by":[],"feedback":null,"news":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_00048da3376543d8e81','d5d9f8d0ef8a43c04ab1d0f549af65a7',NULL,'311e39399f889ddfa9ece63726c99016',3,'r_0002fde2e95a3992415','play','','completed',NULL,1798689163.207,1798689163.251,NULL,NULL,NULL,746,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798689163.251,NULL,NULL,1798689163252,4.39999103546142578125e-02,'{"id":"r_00048da3376543d8e81","user":"d5d9f8d0ef8a43c04ab1d0f549af65a7","tenant":null,"conversation":"311e39399f889ddfa9ece63726c99016","session":"tree","position":3,"parent":"r_0002fde2e95a3992415","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798689163.207,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":746,"place":null,"turn_ends_at":1798689193.236,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830225163.207,"detach_at":1798689193.207,"detached":null,"quiet_since":1798689163.2489998,"looked_at_by":null,"waited":0,"time_kept":31535999.970999956,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":746,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Kept.","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798689163.236,"first_text_at":1798689163.2489998,"detached_at":null,"ended_at":1798689163.251,"inbox_position":1798689163252,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798689163.251},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000fd44cfa1b4134068','d5d9f8d0ef8a43c04ab1d0f549af65a7',NULL,'98f7b10f4815e0d4b26f5c1d6c5b5b3f',3,'r_000a89c02493dfb577b','play','','failed','agent_error',1798689163.279,1798689163.318,NULL,NULL,NULL,794,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798689163.318,NULL,NULL,1798689163319,NULL,'{"id":"r_000fd44cfa1b4134068","user":"d5d9f8d0ef8a43c04ab1d0f549af65a7","tenant":null,"conversation":"98f7b10f4815e0d4b26f5c1d6c5b5b3f","session":"q3","position":3,"parent":"r_000a89c02493dfb577b","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798689163.279,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":794,"place":null,"turn_ends_at":1798689193.295,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830225163.279,"detach_at":1798689193.279,"detached":null,"quiet_since":1798689163.3149998,"looked_at_by":null,"waited":0,"time_kept":31535999.983999968,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":794,"unfolded_bytes":0,"outcome":"failed","cause":"agent_error","canceled_by":null,"error":null,"exception":{"type":"RuntimeError","message":"failed"},"incomplete":false,"summary":"Cut short","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798689163.295,"first_text_at":1798689163.3149998,"detached_at":null,"ended_at":1798689163.318,"inbox_position":1798689163319,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798689163.318},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_00092c66221bd83354a','d5d9f8d0ef8a43c04ab1d0f549af65a7',NULL,'6bbddd966fbb9285c70fa57e1516efab',1,NULL,'play','','waiting',NULL,1798689163.342,NULL,NULL,NULL,NULL,248,0,0,NULL,'6bbddd966fbb9285c70fa57e1516efab',1798689163.342,1798689163.78,NULL,0,NULL,4952289163.382,NULL,1798689163.382,1798689163.382,NULL,NULL,NULL,'{"id":"r_00092c66221bd83354a","user":"d5d9f8d0ef8a43c04ab1d0f549af65a7","tenant":null,"conversation":"6bbddd966fbb9285c70fa57e1516efab","session":"open","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798689163.342,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":248,"place":null,"turn_ends_at":1798689193.362,"ready_at":1798689163.78,"lease":null,"attempt":1,"starts_used":0,"orphaned_at":1798689163.78,"watched":false,"deadline_at":1830225163.362,"detach_at":1798689193.342,"detached":null,"quiet_since":1798689163.374,"looked_at_by":null,"waited":0,"time_kept":31535999.98000002,"time_given_back":0.019999980926513672,"question":{"question":"q1","prompt":"Go on?","choices":[],"by_link":false,"asked_at":1798689163.382,"closes_at":4952289163.382},"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":1167,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798689163.362,"first_text_at":null,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"news":{"question":1798689163.382},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_00067dbe565118192fb','d5d9f8d0ef8a43c04ab1d0f549af65a7',NULL,'b0caeda9fdd5eea443e80e622cff31e6',1,NULL,'durable','','waiting',NULL,1798689163.415,NULL,NULL,NULL,NULL,342,0,0,NULL,'b0caeda9fdd5eea443e80e622cff31e6',1798689163.415,NULL,NULL,0,NULL,4952289163.466,NULL,1798689163.466,1798689163.466,NULL,NULL,NULL,'{"id":"r_00067dbe565118192fb","user":"d5d9f8d0ef8a43c04ab1d0f549af65a7","tenant":null,"conversation":"b0caeda9fdd5eea443e80e622cff31e6","session":"parked","position":1,"parent":null,"agent":"durable","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","durable":true,"steerable":true,"on_end":true},"created_at":1798689163.415,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":342,"place":null,"turn_ends_at":1798689193.428,"ready_at":null,"lease":null,"attempt":1,"starts_used":0,"orphaned_at":null,"watched":false,"deadline_at":1830225163.43,"detach_at":1798689193.415,"detached":null,"quiet_since":1798689163.454,"looked_at_by":null,"waited":0,"time_kept":31535999.963999987,"time_given_back":0.015000104904174805,"question":{"question":"q1","prompt":"Deliver it?","choices":[],"by_link":false,"asked_at":1798689163.466,"closes_at":4952289163.466},"answers":{},"messages":{"232235ae80417d479a2cd6b8":"bc8f9a6ea98120fc9b7aa762"},"senders":{},"guests":[],"message_bytes":10,"messages_read":0,"calls":{},"writes_begun":1,"writes_confirmed":1,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":2373,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798689163.428,"first_text_at":1798689163.454,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"news":{"question":1798689163.466},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_00046cef2b70a741705','d5d9f8d0ef8a43c04ab1d0f549af65a7',NULL,'98f7b10f4815e0d4b26f5c1d6c5b5b3f',4,'r_000fd44cfa1b4134068','play','','queued',NULL,1798689163.938,NULL,NULL,NULL,NULL,221,0,0,NULL,'98f7b10f4815e0d4b26f5c1d6c5b5b3f',1798689163.938,1798689163.938,NULL,0,NULL,1798689193.938,NULL,NULL,NULL,NULL,NULL,NULL,'{"id":"r_00046cef2b70a741705","user":"d5d9f8d0ef8a43c04ab1d0f549af65a7","tenant":null,"conversation":"98f7b10f4815e0d4b26f5c1d6c5b5b3f","session":"q3","position":4,"parent":"r_000fd44cfa1b4134068","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798689163.938,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":221,"place":"turn","turn_ends_at":null,"ready_at":1798689163.938,"lease":null,"attempt":0,"starts_used":0,"orphaned_at":null,"watched":false,"deadline_at":1830225163.938,"detach_at":1798689193.938,"detached":null,"quiet_since":1798689163.938,"looked_at_by":null,"waited":0,"time_kept":null,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":501,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":null,"first_text_at":null,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"news":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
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
INSERT INTO "afterword_setting" VALUES('id','fa10d82a051cfafa');
INSERT INTO "afterword_setting" VALUES('secret','ea50dfc3ef4667dcdf4e65247128f6661842eec139387645d39c8edeb71f6f00');
INSERT INTO "afterword_setting" VALUES('partitions','16');
INSERT INTO "afterword_setting" VALUES('redis','785b9c5f9da84903');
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
    position bigint,
    bytes bigint NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (conversation, digest)
);
INSERT INTO "afterword_state" VALUES('98f7b10f4815e0d4b26f5c1d6c5b5b3f','645dd68dfe8e55b5bc364f7a',2,12,'{"n":1}');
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
    estimated_tokens bigint NOT NULL DEFAULT 0,
    waited_ms bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (user_key, day, agent, model)
);
INSERT INTO "afterword_usage" VALUES('d5d9f8d0ef8a43c04ab1d0f549af65a7','2026-12-31','play','',NULL,6,0,0,0,135);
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
INSERT INTO "afterword_user" VALUES('d5d9f8d0ef8a43c04ab1d0f549af65a7','ada:季度',NULL,'ada:季度',NULL,NULL,NULL,'{"key":"d5d9f8d0ef8a43c04ab1d0f549af65a7","name":"ada:季度","revoked_at":null,"erased_at":null,"erasing":false,"unended":3,"bytes":6136,"files":0,"file_bytes":0,"submits":10,"submits_since":1798689162.728,"unread":4,"inbox_version":1798689163319,"inbox_last":"r_000fd44cfa1b4134068","questions_version":1798689163466,"contacts":{"email":"ada@example.com"},"contacts_at":1798689162.624,"slack_member":null,"preferences":{"when":"unseen","milestones":false,"content":"summary","locale":"zh","timezone":"Asia/Shanghai"},"devices":{},"unsubscribes":0,"unsubscribed":{},"link_key":"YvCYYrO8CN6N4VRzLgl4Mw","digest_ends_at":null}');
CREATE INDEX afterword_usage_by_day ON afterword_usage (day);
CREATE INDEX afterword_usage_of_tenant ON afterword_usage (tenant, day) WHERE tenant IS NOT NULL;
CREATE INDEX afterword_user_of_tenant ON afterword_user (tenant, key) WHERE tenant IS NOT NULL;
CREATE INDEX afterword_user_slack ON afterword_user (slack) WHERE slack IS NOT NULL;
CREATE INDEX afterword_user_revoked ON afterword_user (revoked_at) WHERE revoked_at IS NOT NULL;
CREATE INDEX afterword_user_erasing ON afterword_user (erasing_since) WHERE erasing_since IS NOT NULL;
CREATE INDEX afterword_conversation_listed ON afterword_conversation (user_key, updated_at, id);
CREATE INDEX afterword_conversation_used ON afterword_conversation (updated_at);
CREATE INDEX afterword_conversation_of_tenant ON afterword_conversation (tenant, updated_at) WHERE tenant IS NOT NULL;
CREATE INDEX afterword_conversation_changed ON afterword_conversation (notable_version);
CREATE INDEX afterword_conversation_titled ON afterword_conversation (titled_by) WHERE titled_by IS NOT NULL;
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
