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
INSERT INTO "afterword_conversation" VALUES('7de68be00033403e9eba186310058cfe','115f54d28138a297a0d633e009170d5b',NULL,'q3',1798687731.911,1798687731911,1798687731911,NULL,'play','{"id":"7de68be00033403e9eba186310058cfe","user":"115f54d28138a297a0d633e009170d5b","tenant":null,"session":"q3","title":"play","titled_by":null,"updated_at":1798687731.911,"version":1798687731911,"notable_version":1798687731911,"positions":4,"head":"r_000a008eb73973f73a9","members":{},"is_all_from_slack":false,"barred":[]}');
INSERT INTO "afterword_conversation" VALUES('a9746fd678b236272e23287c8271a92d','115f54d28138a297a0d633e009170d5b',NULL,'tree',1798687731.413,1798687731433,1798687731433,NULL,'play','{"id":"a9746fd678b236272e23287c8271a92d","user":"115f54d28138a297a0d633e009170d5b","tenant":null,"session":"tree","title":"play","titled_by":null,"updated_at":1798687731.413,"version":1798687731433,"notable_version":1798687731433,"positions":3,"head":"r_000fbb6242d91840d27","members":{},"is_all_from_slack":false,"barred":[]}');
INSERT INTO "afterword_conversation" VALUES('0a824624e72dd189e10688dc30e227e5','115f54d28138a297a0d633e009170d5b',NULL,'open',1798687731.476,1798687731842,1798687731842,NULL,'play','{"id":"0a824624e72dd189e10688dc30e227e5","user":"115f54d28138a297a0d633e009170d5b","tenant":null,"session":"open","title":"play","titled_by":null,"updated_at":1798687731.476,"version":1798687731842,"notable_version":1798687731842,"positions":1,"head":"r_000ba9c40e0dd67bd6c","members":{},"is_all_from_slack":false,"barred":[]}');
INSERT INTO "afterword_conversation" VALUES('0f5a21faeb0a2b1a0495a85770454163','115f54d28138a297a0d633e009170d5b',NULL,'parked',1798687731.517,1798687731835,1798687731835,NULL,'durable','{"id":"0f5a21faeb0a2b1a0495a85770454163","user":"115f54d28138a297a0d633e009170d5b","tenant":null,"session":"parked","title":"durable","titled_by":null,"updated_at":1798687731.517,"version":1798687731835,"notable_version":1798687731835,"positions":1,"head":"r_0000567fadc12f9a5e4","members":{},"is_all_from_slack":false,"barred":[]}');
CREATE TABLE afterword_count (
    hour bigint NOT NULL,
    name text NOT NULL,
    count bigint NOT NULL,
    PRIMARY KEY (hour, name)
);
INSERT INTO "afterword_count" VALUES(499635,'ended:completed',5);
INSERT INTO "afterword_count" VALUES(499635,'first_text:35',1);
INSERT INTO "afterword_count" VALUES(499635,'first_text:38',1);
INSERT INTO "afterword_count" VALUES(499635,'tool:30:order',1);
INSERT INTO "afterword_count" VALUES(499635,'first_text:27',1);
INSERT INTO "afterword_count" VALUES(499635,'first_text:31',1);
INSERT INTO "afterword_count" VALUES(499635,'first_text:30',1);
INSERT INTO "afterword_count" VALUES(499635,'ended:failed',1);
INSERT INTO "afterword_count" VALUES(499635,'first_text:25',1);
INSERT INTO "afterword_count" VALUES(499635,'tool:26:order',1);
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
INSERT INTO "afterword_draft" VALUES('r_0006171223117fd5e3e',NULL,'long expired.
long expired.','{"run":{"id":"r_0006171223117fd5e3e","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":null,"input":["Long expired."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":0,"detached":false,"message":null,"text":"","parts":[],"format":"markdown","partial":false,"preview":null,"summary":"Long expired.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":true,"deliveries":[],"created_at":1798687731.188,"detach_at":1798687761.188,"deadline_at":1830223731.188,"expected_at":null,"wakes_at":null,"ended_at":1798687731.215},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_00094940874df8e850f',1798687731.305,'milestone
fetched
data
rows
save
notes
收入 **rose**. 😀
收入 **rose**. 😀','{"run":{"id":"r_00094940874df8e850f","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":"r_0006171223117fd5e3e","input":[["milestone","Fetched"],["data","rows",[1.5]],["save","notes",{"n":1}],"收入 **rose**. 😀"],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"data","name":"rows"},{"type":"text","text":"收入 **rose**. 😀"}],"format":"markdown","partial":false,"preview":null,"summary":"收入 rose. 😀","progress":null,"milestones":[{"message":"Fetched","at":1798687731.282}],"data":{"rows":[1.5]},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798687731.266,"detach_at":1798687761.266,"deadline_at":1830223731.266,"expected_at":null,"wakes_at":null,"ended_at":1798687731.305},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_000b3bc85a236a7a53c',1798687731.36,'reason
hm.
before. 
order
chair
source
https://a.example
after.
before. after.','{"run":{"id":"r_000b3bc85a236a7a53c","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":null,"input":[["reason","Hm."],"Before. ",["order","chair"],["source","https://a.example"],"After."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"reasoning","text":"Hm."},{"type":"text","text":"Before. "},{"type":"tool","call":"c1"},{"type":"source","url":"https://a.example","title":null},{"type":"text","text":"After."}],"format":"markdown","partial":false,"preview":null,"summary":"After.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[{"call":"c1","tool":"order","label":null,"state":"ok","stale":false,"partial":false,"fraction":null,"message":null,"elapsed":0.013,"input":null,"output":null,"parent":null,"fallback":false}],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798687731.325,"detach_at":1798687761.325,"deadline_at":1830223731.325,"expected_at":null,"wakes_at":null,"ended_at":1798687731.36},"calls":[{"call":"c1","tool":"order","label":null,"state":"ok","stale":false,"partial":false,"fraction":null,"message":null,"elapsed":0.013,"input":null,"output":null,"parent":null,"fallback":false,"began_at":1798687731.338}]}');
INSERT INTO "afterword_draft" VALUES('r_000f56ad2237dea95f1',1798687731.394,'discarded.
discarded.','{"run":{"id":"r_000f56ad2237dea95f1","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":"r_000b3bc85a236a7a53c","input":["Discarded."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Discarded."}],"format":"markdown","partial":false,"preview":null,"summary":"Discarded.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798687731.376,"detach_at":1798687761.376,"deadline_at":1830223731.376,"expected_at":null,"wakes_at":null,"ended_at":1798687731.394},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_000fbb6242d91840d27',1798687731.433,'kept.
kept.','{"run":{"id":"r_000fbb6242d91840d27","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":"r_000b3bc85a236a7a53c","input":["Kept."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Kept."}],"format":"markdown","partial":false,"preview":null,"summary":"Kept.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798687731.413,"detach_at":1798687761.413,"deadline_at":1830223731.413,"expected_at":null,"wakes_at":null,"ended_at":1798687731.433},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_000e847ec4370b42c3e',1798687731.463,'cut short
raise
failed
cut short','{"run":{"id":"r_000e847ec4370b42c3e","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":"r_00094940874df8e850f","input":["Cut short",["raise","failed"]],"files":[],"message_id":null,"state":"failed","cause":"agent_error","error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Cut short"}],"format":"markdown","partial":true,"preview":null,"summary":"Cut short","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798687731.449,"detach_at":1798687761.449,"deadline_at":1830223731.449,"expected_at":1798687731.4759998,"wakes_at":null,"ended_at":1798687731.463},"calls":[]}');
CREATE TABLE afterword_event (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    version bigint NOT NULL,
    batch bigint NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (run, version, batch)
);
INSERT INTO "afterword_event" VALUES('r_000ba9c40e0dd67bd6c',1798687731476,0,'[{"type":"run.accepted","agent":"play","input":[["ask","Go on?",{"timeout":3153600000}]],"parent":null,"message":"On it.","detach_at":1798687761.476,"deadline_at":1830223731.476,"author":"ada:季度","expected_at":1798687731.503,"session":"open","run":"r_000ba9c40e0dd67bd6c","at":1798687731.476}]');
INSERT INTO "afterword_event" VALUES('r_000ba9c40e0dd67bd6c',1798687731483,1,'[{"type":"run.started","attempt":1,"message":null,"session":"open","run":"r_000ba9c40e0dd67bd6c","at":1798687731.49}]');
INSERT INTO "afterword_event" VALUES('r_000ba9c40e0dd67bd6c',1798687731496,0,'[{"type":"question","question":"q1","prompt":"Go on?","choices":null,"details":null,"session":"open","run":"r_000ba9c40e0dd67bd6c","at":1798687731.496}]');
INSERT INTO "afterword_event" VALUES('r_0000567fadc12f9a5e4',1798687731517,0,'[{"type":"run.accepted","agent":"durable","input":[["order","desk"],"Ordered. ",["ask","Deliver it?",{"timeout":3153600000}],["incoming"]],"parent":null,"message":"Got it. Working on it…","detach_at":1798687761.517,"deadline_at":1830223731.517,"author":"ada:季度","expected_at":null,"code":"accepted","session":"parked","run":"r_0000567fadc12f9a5e4","at":1798687731.517}]');
INSERT INTO "afterword_event" VALUES('r_0000567fadc12f9a5e4',1798687731526,1,'[{"type":"run.started","attempt":1,"message":null,"session":"parked","run":"r_0000567fadc12f9a5e4","at":1798687731.529},{"type":"tool.started","call":"c1","tool":"order","label":null,"writes":true,"session":"parked","run":"r_0000567fadc12f9a5e4","at":1798687731.529}]');
INSERT INTO "afterword_event" VALUES('r_0000567fadc12f9a5e4',1798687731538,0,'[{"type":"tool.ended","call":"c1","tool":"order","state":"ok","stale":false,"partial":false,"elapsed":0.008,"session":"parked","run":"r_0000567fadc12f9a5e4","at":1798687731.538}]');
INSERT INTO "afterword_event" VALUES('r_0000567fadc12f9a5e4',1798687731541,2,'[{"type":"draft.delta","session":"parked","run":"r_0000567fadc12f9a5e4","text":"Ordered. "}]');
INSERT INTO "afterword_event" VALUES('r_0000567fadc12f9a5e4',1798687731554,0,'[{"type":"question","question":"q1","prompt":"Deliver it?","choices":null,"details":null,"session":"parked","run":"r_0000567fadc12f9a5e4","at":1798687731.554}]');
INSERT INTO "afterword_event" VALUES('r_0000567fadc12f9a5e4',1798687731835,0,'[{"type":"message","input":"By noon.","session":"parked","run":"r_0000567fadc12f9a5e4","at":1798687731.835}]');
INSERT INTO "afterword_event" VALUES('r_000a008eb73973f73a9',1798687731911,0,'[{"type":"run.accepted","agent":"play","input":[["load","notes"],"Queued."],"parent":"r_000e847ec4370b42c3e","message":"On it.","detach_at":1798687761.911,"deadline_at":1830223731.911,"author":"ada:季度","expected_at":1798687731.938,"session":"q3","run":"r_000a008eb73973f73a9","at":1798687731.911}]');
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
INSERT INTO "afterword_item" VALUES('r_000ba9c40e0dd67bd6c','request','','{"input":[["ask","Go on?",{"timeout":3153600000}]],"claims":{"sub":"ada:季度","iat":1798687731.4696436,"exp":1798691331.4696438},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
INSERT INTO "afterword_item" VALUES('r_000ba9c40e0dd67bd6c','asked','q1','{"question":"q1","key":"d94baa31f08db921.1","prompt":"Go on?","choices":null,"details":null,"after":0,"state":"open","value":null}');
INSERT INTO "afterword_item" VALUES('r_0000567fadc12f9a5e4','request','','{"input":[["order","desk"],"Ordered. ",["ask","Deliver it?",{"timeout":3153600000}],["incoming"]],"claims":{"sub":"ada:季度","iat":1798687731.5124888,"exp":1798691331.5124893},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
INSERT INTO "afterword_item" VALUES('r_0000567fadc12f9a5e4','write','5287727205940abfd40997e03fc1ca91','{"key":"5287727205940abfd40997e03fc1ca91","tool":"order","call":"c1","json":"null","saved":false,"began_at":1798687731.529}');
INSERT INTO "afterword_item" VALUES('r_0000567fadc12f9a5e4','asked','q1','{"question":"q1","key":"7d124fc6e1c96f33.1","prompt":"Deliver it?","choices":null,"details":null,"after":1,"state":"open","value":null}');
INSERT INTO "afterword_item" VALUES('r_0000567fadc12f9a5e4','message','0','"By noon."');
INSERT INTO "afterword_item" VALUES('r_000a008eb73973f73a9','request','','{"input":[["load","notes"],"Queued."],"claims":{"sub":"ada:季度","iat":1798687731.9068153,"exp":1798691331.9068153},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
CREATE TABLE afterword_journal (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    number bigint NOT NULL,
    record bytea NOT NULL,
    PRIMARY KEY (run, number)
);
INSERT INTO "afterword_journal" VALUES('r_0000567fadc12f9a5e4',1,X'78012D8E3B4EC34010862544C921DC23217BBD8ED7153527A08CC63BB39195B5D7DADD04A5838287A8084748EC24447001AAC849C709721B1C4437FAE77F7CAFCB31CD8E41CA3324087996C080412454CA49B09C490C459AA2585B92C6A27B5BDDD9C2939B1F8384F51F96B230C97808B9421E66594A61AC6424218B1A0705CE1F1B3FABE9D31BA3AF9C07EB091B095A2F64D49CC4B66F25DB6AC849EFFECBF7AD8329E1FDB6A8A4296B4D9EBAA68292B6A744F09758A98234BA870FB0A349499577C7400A4250402C4D641C33290621173C478C28CE07B9D878332C0DF643ED14F4840EB7EF2F6D0FE56961C6A74353B78411EDD6750F5A80EEBE9435E550F5BC39C871B7B154536FC7AE256B8DDDAD4943ED087FAE9F9E2FCF2E6EBE0FE7D544EB5F9AE38B5D');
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
INSERT INTO "afterword_run" VALUES('r_0006171223117fd5e3e','115f54d28138a297a0d633e009170d5b',NULL,'7de68be00033403e9eba186310058cfe',1,NULL,'play','','completed',NULL,1798687731.188,1798687731.215,NULL,NULL,NULL,706,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798687731.215,NULL,NULL,1798687731216,2.6999950408935546875e-02,'{"id":"r_0006171223117fd5e3e","user":"115f54d28138a297a0d633e009170d5b","tenant":null,"conversation":"7de68be00033403e9eba186310058cfe","session":"q3","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798687731.188,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":706,"place":null,"turn_ends_at":1798687761.201,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830223731.188,"detach_at":1798687761.188,"detached":null,"quiet_since":1798687731.215,"looked_at_by":null,"waited":0,"time_kept":31535999.98699999,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":706,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Long expired.","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798687731.201,"first_text_at":1798687731.215,"detached_at":null,"ended_at":1798687731.215,"inbox_position":1798687731216,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798687731.215},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":true,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_00094940874df8e850f','115f54d28138a297a0d633e009170d5b',NULL,'7de68be00033403e9eba186310058cfe',2,'r_0006171223117fd5e3e','play','','completed',NULL,1798687731.266,1798687731.305,NULL,NULL,NULL,942,0,0,'7de68be00033403e9eba186310058cfe8a581be8c2b84f32f99ef564',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798687731306,3.9000034332275390625e-02,'{"id":"r_00094940874df8e850f","user":"115f54d28138a297a0d633e009170d5b","tenant":null,"conversation":"7de68be00033403e9eba186310058cfe","session":"q3","position":2,"parent":"r_0006171223117fd5e3e","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798687731.266,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":"8a581be8c2b84f32f99ef564","digest":"90a5c1c2cfaa0c0e95ef9c3b","bytes":942,"place":null,"turn_ends_at":1798687761.276,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830223731.266,"detach_at":1798687761.266,"detached":null,"quiet_since":1798687731.301,"looked_at_by":null,"waited":0,"time_kept":31535999.99000001,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":942,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"收入 rose. 😀","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798687731.276,"first_text_at":1798687731.301,"detached_at":null,"ended_at":1798687731.305,"inbox_position":1798687731306,"seen":true,"seen_by":[],"feedback":null,"news":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000b3bc85a236a7a53c','115f54d28138a297a0d633e009170d5b',NULL,'a9746fd678b236272e23287c8271a92d',1,NULL,'play','','completed',NULL,1798687731.325,1798687731.36,NULL,NULL,NULL,1363,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798687731.36,NULL,NULL,1798687731361,3.4999847412109375e-02,'{"id":"r_000b3bc85a236a7a53c","user":"115f54d28138a297a0d633e009170d5b","tenant":null,"conversation":"a9746fd678b236272e23287c8271a92d","session":"tree","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798687731.325,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":1363,"place":null,"turn_ends_at":1798687761.333,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830223731.325,"detach_at":1798687761.325,"detached":null,"quiet_since":1798687731.355,"looked_at_by":null,"waited":0,"time_kept":31535999.992000103,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":1,"writes_confirmed":1,"longest_draft":0,"folded_bytes":1363,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"After.","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798687731.333,"first_text_at":1798687731.338,"detached_at":null,"ended_at":1798687731.36,"inbox_position":1798687731361,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798687731.36},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000f56ad2237dea95f1','115f54d28138a297a0d633e009170d5b',NULL,'a9746fd678b236272e23287c8271a92d',2,'r_000b3bc85a236a7a53c','play','','completed',NULL,1798687731.376,1798687731.394,NULL,NULL,NULL,761,0,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798687731395,1.8000125885009765625e-02,'{"id":"r_000f56ad2237dea95f1","user":"115f54d28138a297a0d633e009170d5b","tenant":null,"conversation":"a9746fd678b236272e23287c8271a92d","session":"tree","position":2,"parent":"r_000b3bc85a236a7a53c","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798687731.376,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":761,"place":null,"turn_ends_at":1798687761.385,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830223731.376,"detach_at":1798687761.376,"detached":null,"quiet_since":1798687731.394,"looked_at_by":null,"waited":0,"time_kept":31535999.990999937,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":761,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Discarded.","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798687731.385,"first_text_at":1798687731.394,"detached_at":null,"ended_at":1798687731.394,"inbox_position":1798687731395,"seen":true,"seen_by":[],"feedback":null,"news":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000fbb6242d91840d27','115f54d28138a297a0d633e009170d5b',NULL,'a9746fd678b236272e23287c8271a92d',3,'r_000b3bc85a236a7a53c','play','','completed',NULL,1798687731.413,1798687731.433,NULL,NULL,NULL,746,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798687731.433,NULL,NULL,1798687731434,1.9999980926513671875e-02,'{"id":"r_000fbb6242d91840d27","user":"115f54d28138a297a0d633e009170d5b","tenant":null,"conversation":"a9746fd678b236272e23287c8271a92d","session":"tree","position":3,"parent":"r_000b3bc85a236a7a53c","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798687731.413,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":746,"place":null,"turn_ends_at":1798687761.422,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830223731.413,"detach_at":1798687761.413,"detached":null,"quiet_since":1798687731.43,"looked_at_by":null,"waited":0,"time_kept":31535999.991000175,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":746,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Kept.","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798687731.422,"first_text_at":1798687731.43,"detached_at":null,"ended_at":1798687731.433,"inbox_position":1798687731434,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798687731.433},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000e847ec4370b42c3e','115f54d28138a297a0d633e009170d5b',NULL,'7de68be00033403e9eba186310058cfe',3,'r_00094940874df8e850f','play','','failed','agent_error',1798687731.449,1798687731.463,NULL,NULL,NULL,794,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798687731.463,NULL,NULL,1798687731464,NULL,'{"id":"r_000e847ec4370b42c3e","user":"115f54d28138a297a0d633e009170d5b","tenant":null,"conversation":"7de68be00033403e9eba186310058cfe","session":"q3","position":3,"parent":"r_00094940874df8e850f","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798687731.449,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":794,"place":null,"turn_ends_at":1798687761.456,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830223731.449,"detach_at":1798687761.449,"detached":null,"quiet_since":1798687731.459,"looked_at_by":null,"waited":0,"time_kept":31535999.992999792,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":794,"unfolded_bytes":0,"outcome":"failed","cause":"agent_error","canceled_by":null,"error":null,"exception":{"type":"RuntimeError","message":"failed"},"incomplete":false,"summary":"Cut short","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798687731.456,"first_text_at":1798687731.459,"detached_at":null,"ended_at":1798687731.463,"inbox_position":1798687731464,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798687731.463},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000ba9c40e0dd67bd6c','115f54d28138a297a0d633e009170d5b',NULL,'0a824624e72dd189e10688dc30e227e5',1,NULL,'play','','waiting',NULL,1798687731.476,NULL,NULL,NULL,NULL,248,0,0,NULL,'0a824624e72dd189e10688dc30e227e5',1798687731.476,1798687731.842,NULL,0,NULL,4952287731.496,NULL,1798687731.496,1798687731.496,NULL,NULL,NULL,'{"id":"r_000ba9c40e0dd67bd6c","user":"115f54d28138a297a0d633e009170d5b","tenant":null,"conversation":"0a824624e72dd189e10688dc30e227e5","session":"open","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798687731.476,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":248,"place":null,"turn_ends_at":1798687761.483,"ready_at":1798687731.842,"lease":null,"attempt":1,"starts_used":0,"orphaned_at":1798687731.842,"watched":false,"deadline_at":1830223731.489,"detach_at":1798687761.476,"detached":null,"quiet_since":1798687731.49,"looked_at_by":null,"waited":0,"time_kept":31535999.99300003,"time_given_back":0.013000011444091797,"question":{"question":"q1","prompt":"Go on?","choices":[],"by_link":false,"asked_at":1798687731.496,"closes_at":4952287731.496},"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":1162,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798687731.483,"first_text_at":null,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"news":{"question":1798687731.496},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_0000567fadc12f9a5e4','115f54d28138a297a0d633e009170d5b',NULL,'0f5a21faeb0a2b1a0495a85770454163',1,NULL,'durable','','waiting',NULL,1798687731.517,NULL,NULL,NULL,NULL,342,0,0,NULL,'0f5a21faeb0a2b1a0495a85770454163',1798687731.517,NULL,NULL,0,NULL,4952287731.554,NULL,1798687731.554,1798687731.554,NULL,NULL,NULL,'{"id":"r_0000567fadc12f9a5e4","user":"115f54d28138a297a0d633e009170d5b","tenant":null,"conversation":"0f5a21faeb0a2b1a0495a85770454163","session":"parked","position":1,"parent":null,"agent":"durable","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","durable":true,"steerable":true,"on_end":true},"created_at":1798687731.517,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":342,"place":null,"turn_ends_at":1798687761.526,"ready_at":null,"lease":null,"attempt":1,"starts_used":0,"orphaned_at":null,"watched":false,"deadline_at":1830223731.53,"detach_at":1798687761.517,"detached":null,"quiet_since":1798687731.546,"looked_at_by":null,"waited":0,"time_kept":31535999.97600007,"time_given_back":0.013000011444091797,"question":{"question":"q1","prompt":"Deliver it?","choices":[],"by_link":false,"asked_at":1798687731.554,"closes_at":4952287731.554},"answers":{},"messages":{"ad17da177ebcd6684545bba2":"bc8f9a6ea98120fc9b7aa762"},"senders":{},"guests":[],"message_bytes":10,"messages_read":0,"calls":{},"writes_begun":1,"writes_confirmed":1,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":2373,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798687731.526,"first_text_at":1798687731.546,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"news":{"question":1798687731.554},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000a008eb73973f73a9','115f54d28138a297a0d633e009170d5b',NULL,'7de68be00033403e9eba186310058cfe',4,'r_000e847ec4370b42c3e','play','','queued',NULL,1798687731.911,NULL,NULL,NULL,NULL,222,0,0,NULL,'7de68be00033403e9eba186310058cfe',1798687731.911,1798687731.911,NULL,0,NULL,1798687761.911,NULL,NULL,NULL,NULL,NULL,NULL,'{"id":"r_000a008eb73973f73a9","user":"115f54d28138a297a0d633e009170d5b","tenant":null,"conversation":"7de68be00033403e9eba186310058cfe","session":"q3","position":4,"parent":"r_000e847ec4370b42c3e","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798687731.911,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":222,"place":"turn","turn_ends_at":null,"ready_at":1798687731.911,"lease":null,"attempt":0,"starts_used":0,"orphaned_at":null,"watched":false,"deadline_at":1830223731.911,"detach_at":1798687761.911,"detached":null,"quiet_since":1798687731.911,"looked_at_by":null,"waited":0,"time_kept":null,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":497,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":null,"first_text_at":null,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"news":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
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
INSERT INTO "afterword_setting" VALUES('id','7567d1abf2505986');
INSERT INTO "afterword_setting" VALUES('secret','773e5b3827b5dee7e5ab97476951c4a2ea8098a09703888dd7a2acc077dc2a09');
INSERT INTO "afterword_setting" VALUES('partitions','16');
INSERT INTO "afterword_setting" VALUES('redis','4bf53f33ad26b382');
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
INSERT INTO "afterword_state" VALUES('7de68be00033403e9eba186310058cfe','645dd68dfe8e55b5bc364f7a',2,12,'{"n":1}');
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
INSERT INTO "afterword_usage" VALUES('115f54d28138a297a0d633e009170d5b','2026-12-31','play','',NULL,6,0,0,56);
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
INSERT INTO "afterword_user" VALUES('115f54d28138a297a0d633e009170d5b','ada:季度',NULL,'ada:季度',NULL,NULL,NULL,'{"key":"115f54d28138a297a0d633e009170d5b","name":"ada:季度","revoked_at":null,"erased_at":null,"erasing":false,"unended":3,"bytes":6136,"files":0,"file_bytes":0,"submits":10,"submits_since":1798687731.188,"unread":4,"inbox_version":1798687731464,"inbox_last":"r_000e847ec4370b42c3e","questions_version":1798687731554,"contacts":{"email":"ada@example.com"},"contacts_at":1798687731.143,"slack_member":null,"preferences":{"when":"unseen","milestones":false,"content":"summary","locale":"zh","timezone":"Asia/Shanghai"},"devices":{},"unsubscribes":0,"unsubscribed":{},"link_key":"qCusuZr_Mzimo4DVxWNURQ","digest_ends_at":null}');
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
