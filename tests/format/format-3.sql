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
INSERT INTO "afterword_conversation" VALUES('7a09466ce1e63751f62fb1db752a77b0','c30335396c989d95fc208400b49e64cf',NULL,'q3',1798624937.108,1798624937108,'play','{"id":"7a09466ce1e63751f62fb1db752a77b0","user":"c30335396c989d95fc208400b49e64cf","tenant":null,"session":"q3","title":"play","updated_at":1798624937.108,"version":1798624937108,"positions":4,"head":"r_00052f21a2dad2731f5","members":{}}');
INSERT INTO "afterword_conversation" VALUES('7788d15398adb8ec00ba2842d58ee513','c30335396c989d95fc208400b49e64cf',NULL,'tree',1798624936.689,1798624936703,'play','{"id":"7788d15398adb8ec00ba2842d58ee513","user":"c30335396c989d95fc208400b49e64cf","tenant":null,"session":"tree","title":"play","updated_at":1798624936.689,"version":1798624936703,"positions":3,"head":"r_000da6c6b0c1e27e394","members":{}}');
INSERT INTO "afterword_conversation" VALUES('8d79fe3d08598a9fd5e07f14ae88c899','c30335396c989d95fc208400b49e64cf',NULL,'open',1798624936.73,1798624937064,'play','{"id":"8d79fe3d08598a9fd5e07f14ae88c899","user":"c30335396c989d95fc208400b49e64cf","tenant":null,"session":"open","title":"play","updated_at":1798624936.73,"version":1798624937064,"positions":1,"head":"r_000d39a581f508631c3","members":{}}');
INSERT INTO "afterword_conversation" VALUES('4567bf6cadea552db176637a952d0106','c30335396c989d95fc208400b49e64cf',NULL,'parked',1798624936.765,1798624937056,'durable','{"id":"4567bf6cadea552db176637a952d0106","user":"c30335396c989d95fc208400b49e64cf","tenant":null,"session":"parked","title":"durable","updated_at":1798624936.765,"version":1798624937056,"positions":1,"head":"r_000611a41075b58fec8","members":{}}');
CREATE TABLE afterword_count (
    hour bigint NOT NULL,
    name text NOT NULL,
    count bigint NOT NULL,
    PRIMARY KEY (hour, name)
);
INSERT INTO "afterword_count" VALUES(499618,'ended:completed',5);
INSERT INTO "afterword_count" VALUES(499618,'first_text:30',1);
INSERT INTO "afterword_count" VALUES(499618,'first_text:34',1);
INSERT INTO "afterword_count" VALUES(499618,'tool:22:order',1);
INSERT INTO "afterword_count" VALUES(499618,'first_text:26',2);
INSERT INTO "afterword_count" VALUES(499618,'first_text:27',2);
INSERT INTO "afterword_count" VALUES(499618,'ended:failed',1);
INSERT INTO "afterword_count" VALUES(499618,'tool:17:order',1);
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
INSERT INTO "afterword_draft" VALUES('r_0002f004636ea40e1d4',NULL,'long expired.
long expired.','{"run":{"id":"r_0002f004636ea40e1d4","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":null,"input":["Long expired."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":0,"detached":false,"message":null,"text":"","parts":[],"format":"markdown","partial":false,"preview":null,"summary":"Long expired.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":true,"deliveries":[],"created_at":1798624936.547,"detach_at":1798624966.547,"deadline_at":1830160936.547,"expected_at":null,"wakes_at":null,"ended_at":1798624936.565},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_000adc87e3aeeaddf03',1798624936.617,'milestone
fetched
data
rows
save
notes
收入 **rose**. 😀
收入 **rose**. 😀','{"run":{"id":"r_000adc87e3aeeaddf03","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":"r_0002f004636ea40e1d4","input":[["milestone","Fetched"],["data","rows",[1.5]],["save","notes",{"n":1}],"收入 **rose**. 😀"],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"data","name":"rows"},{"type":"text","text":"收入 **rose**. 😀"}],"format":"markdown","partial":false,"preview":null,"summary":"收入 rose. 😀","progress":null,"milestones":[{"message":"Fetched","at":1798624936.602}],"data":{"rows":[1.5]},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798624936.592,"detach_at":1798624966.592,"deadline_at":1830160936.592,"expected_at":null,"wakes_at":null,"ended_at":1798624936.617},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_0005cf82682d3420d10',1798624936.66,'reason
hm.
before. 
order
chair
source
https://a.example
after.
before. after.','{"run":{"id":"r_0005cf82682d3420d10","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":null,"input":[["reason","Hm."],"Before. ",["order","chair"],["source","https://a.example"],"After."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"reasoning","text":"Hm."},{"type":"text","text":"Before. "},{"type":"tool","call":"c1"},{"type":"source","url":"https://a.example","title":null},{"type":"text","text":"After."}],"format":"markdown","partial":false,"preview":null,"summary":"After.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[{"call":"c1","tool":"order","label":null,"state":"ok","stale":false,"partial":false,"fraction":null,"message":null,"elapsed":0.006,"input":null,"output":null,"parent":null,"fallback":false}],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798624936.641,"detach_at":1798624966.641,"deadline_at":1830160936.641,"expected_at":null,"wakes_at":null,"ended_at":1798624936.66},"calls":[{"call":"c1","tool":"order","label":null,"state":"ok","stale":false,"partial":false,"fraction":null,"message":null,"elapsed":0.006,"input":null,"output":null,"parent":null,"fallback":false,"began_at":1798624936.651}]}');
INSERT INTO "afterword_draft" VALUES('r_0003817e3da3a6a8ae8',1798624936.681,'discarded.
discarded.','{"run":{"id":"r_0003817e3da3a6a8ae8","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":"r_0005cf82682d3420d10","input":["Discarded."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Discarded."}],"format":"markdown","partial":false,"preview":null,"summary":"Discarded.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798624936.668,"detach_at":1798624966.668,"deadline_at":1830160936.668,"expected_at":null,"wakes_at":null,"ended_at":1798624936.681},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_000da6c6b0c1e27e394',1798624936.703,'kept.
kept.','{"run":{"id":"r_000da6c6b0c1e27e394","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":"r_0005cf82682d3420d10","input":["Kept."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Kept."}],"format":"markdown","partial":false,"preview":null,"summary":"Kept.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798624936.689,"detach_at":1798624966.689,"deadline_at":1830160936.689,"expected_at":null,"wakes_at":null,"ended_at":1798624936.703},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_00036bb070ea505b9bf',1798624936.723,'cut short
raise
failed
cut short','{"run":{"id":"r_00036bb070ea505b9bf","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":"r_000adc87e3aeeaddf03","input":["Cut short",["raise","failed"]],"files":[],"message_id":null,"state":"failed","cause":"agent_error","error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Cut short"}],"format":"markdown","partial":true,"preview":null,"summary":"Cut short","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798624936.711,"detach_at":1798624966.711,"deadline_at":1830160936.711,"expected_at":1798624936.729,"wakes_at":null,"ended_at":1798624936.723},"calls":[]}');
CREATE TABLE afterword_event (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    version bigint NOT NULL,
    batch bigint NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (run, version, batch)
);
INSERT INTO "afterword_event" VALUES('r_000d39a581f508631c3',1798624936730,0,'[{"type":"run.accepted","agent":"play","input":[["ask","Go on?",{"timeout":3153600000}]],"parent":null,"message":"On it.","detach_at":1798624966.73,"deadline_at":1830160936.73,"author":"ada:季度","expected_at":1798624936.7480001,"session":"open","run":"r_000d39a581f508631c3","at":1798624936.73}]');
INSERT INTO "afterword_event" VALUES('r_000d39a581f508631c3',1798624936735,1,'[{"type":"run.started","attempt":1,"message":null,"session":"open","run":"r_000d39a581f508631c3","at":1798624936.739}]');
INSERT INTO "afterword_event" VALUES('r_000d39a581f508631c3',1798624936742,0,'[{"type":"question","question":"q1","prompt":"Go on?","choices":null,"details":null,"session":"open","run":"r_000d39a581f508631c3","at":1798624936.742}]');
INSERT INTO "afterword_event" VALUES('r_000611a41075b58fec8',1798624936765,0,'[{"type":"run.accepted","agent":"durable","input":[["order","desk"],"Ordered. ",["ask","Deliver it?",{"timeout":3153600000}],["incoming"]],"parent":null,"message":"Got it. Working on it…","detach_at":1798624966.765,"deadline_at":1830160936.765,"author":"ada:季度","expected_at":null,"code":"accepted","session":"parked","run":"r_000611a41075b58fec8","at":1798624936.765}]');
INSERT INTO "afterword_event" VALUES('r_000611a41075b58fec8',1798624936772,1,'[{"type":"run.started","attempt":1,"message":null,"session":"parked","run":"r_000611a41075b58fec8","at":1798624936.774},{"type":"tool.started","call":"c1","tool":"order","label":null,"writes":true,"session":"parked","run":"r_000611a41075b58fec8","at":1798624936.775}]');
INSERT INTO "afterword_event" VALUES('r_000611a41075b58fec8',1798624936778,0,'[{"type":"tool.ended","call":"c1","tool":"order","state":"ok","stale":false,"partial":false,"elapsed":0.004,"session":"parked","run":"r_000611a41075b58fec8","at":1798624936.778}]');
INSERT INTO "afterword_event" VALUES('r_000611a41075b58fec8',1798624936780,2,'[{"type":"draft.delta","session":"parked","run":"r_000611a41075b58fec8","text":"Ordered. "}]');
INSERT INTO "afterword_event" VALUES('r_000611a41075b58fec8',1798624936786,0,'[{"type":"question","question":"q1","prompt":"Deliver it?","choices":null,"details":null,"session":"parked","run":"r_000611a41075b58fec8","at":1798624936.786}]');
INSERT INTO "afterword_event" VALUES('r_000611a41075b58fec8',1798624937056,0,'[{"type":"message","input":"By noon.","session":"parked","run":"r_000611a41075b58fec8","at":1798624937.056}]');
INSERT INTO "afterword_event" VALUES('r_00052f21a2dad2731f5',1798624937108,0,'[{"type":"run.accepted","agent":"play","input":[["load","notes"],"Queued."],"parent":"r_00036bb070ea505b9bf","message":"On it.","detach_at":1798624967.108,"deadline_at":1830160937.108,"author":"ada:季度","expected_at":1798624937.1260002,"session":"q3","run":"r_00052f21a2dad2731f5","at":1798624937.108}]');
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
INSERT INTO "afterword_item" VALUES('r_000d39a581f508631c3','request','','{"input":[["ask","Go on?",{"timeout":3153600000}]],"claims":{"sub":"ada:季度","iat":1798624936.7276204,"exp":1798628536.7276206},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
INSERT INTO "afterword_item" VALUES('r_000d39a581f508631c3','asked','q1','{"question":"q1","key":"d94baa31f08db921.1","prompt":"Go on?","choices":null,"details":null,"after":0,"state":"open","value":null}');
INSERT INTO "afterword_item" VALUES('r_000611a41075b58fec8','request','','{"input":[["order","desk"],"Ordered. ",["ask","Deliver it?",{"timeout":3153600000}],["incoming"]],"claims":{"sub":"ada:季度","iat":1798624936.763756,"exp":1798628536.7637563},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
INSERT INTO "afterword_item" VALUES('r_000611a41075b58fec8','write','da03cd5de27ed8e03f31cf4b036f5ce1','{"key":"da03cd5de27ed8e03f31cf4b036f5ce1","tool":"order","call":"c1","json":"null","saved":false,"began_at":1798624936.775}');
INSERT INTO "afterword_item" VALUES('r_000611a41075b58fec8','asked','q1','{"question":"q1","key":"7d124fc6e1c96f33.1","prompt":"Deliver it?","choices":null,"details":null,"after":1,"state":"open","value":null}');
INSERT INTO "afterword_item" VALUES('r_000611a41075b58fec8','message','0','"By noon."');
INSERT INTO "afterword_item" VALUES('r_00052f21a2dad2731f5','request','','{"input":[["load","notes"],"Queued."],"claims":{"sub":"ada:季度","iat":1798624937.1031263,"exp":1798628537.1031263},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
CREATE TABLE afterword_journal (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    number bigint NOT NULL,
    record bytea NOT NULL,
    PRIMARY KEY (run, number)
);
INSERT INTO "afterword_journal" VALUES('r_000611a41075b58fec8',1,X'78012D8E3B4EC34018841B8EC0017202E4B737152547A08C7EEF3F1B59597BADF52628D0408184A8084748EC2444C01922938E13A4E42638886E349AC7F7BC9A607E1CA4D190415E348C2909C8172A8D20822C90EC893465B1B190C672FDB2BEB1B943BD380E98BC5072CC0852B08017AAD0972ACABC3051B184DFD494F3E2B171F30AEFCE187D513BB20EDC48D27A29FDE664B6FD2A6CAB2983DEFF8F7FB535CDC0F7BBBC94A6A8341CBAA6A402BB5363F0D758AB1C9AEB8737B2E36981D2D5C781146052D403C5320C0329122F1251C6EC23CC924C6C9D191586FBA376467A8AC3F5EB53DB43392CCDE42434BA158DB1DF543D684EBAFB50D61423D5F3662427DDD6A2421FE7AE85B5C6EE37D054D5E0EF4B77FB73F5797E77382BA75AFF0201C68DA8');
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
INSERT INTO "afterword_run" VALUES('r_0002f004636ea40e1d4','c30335396c989d95fc208400b49e64cf',NULL,'7a09466ce1e63751f62fb1db752a77b0',1,NULL,'play','','completed',NULL,1798624936.547,1798624936.565,NULL,NULL,NULL,706,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798624936.565,NULL,NULL,1798624936566,1.8000125885009765625e-02,'{"id":"r_0002f004636ea40e1d4","user":"c30335396c989d95fc208400b49e64cf","tenant":null,"conversation":"7a09466ce1e63751f62fb1db752a77b0","session":"q3","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624936.547,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":706,"place":null,"turn_ends_at":1798624966.558,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160936.547,"detach_at":1798624966.547,"detached":null,"quiet_since":1798624936.5640001,"waited":0,"time_kept":31535999.988999844,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":706,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Long expired.","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624936.558,"first_text_at":1798624936.5640001,"detached_at":null,"ended_at":1798624936.565,"inbox_position":1798624936566,"seen":false,"seen_by":[],"feedback":null,"notices":{"result":1798624936.565},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":true,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000adc87e3aeeaddf03','c30335396c989d95fc208400b49e64cf',NULL,'7a09466ce1e63751f62fb1db752a77b0',2,'r_0002f004636ea40e1d4','play','','completed',NULL,1798624936.592,1798624936.617,NULL,NULL,NULL,942,0,0,'7a09466ce1e63751f62fb1db752a77b08a581be8c2b84f32f99ef564',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798624936618,2.5000095367431640625e-02,'{"id":"r_000adc87e3aeeaddf03","user":"c30335396c989d95fc208400b49e64cf","tenant":null,"conversation":"7a09466ce1e63751f62fb1db752a77b0","session":"q3","position":2,"parent":"r_0002f004636ea40e1d4","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624936.592,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":"8a581be8c2b84f32f99ef564","digest":"90a5c1c2cfaa0c0e95ef9c3b","bytes":942,"place":null,"turn_ends_at":1798624966.6,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160936.592,"detach_at":1798624966.592,"detached":null,"quiet_since":1798624936.617,"waited":0,"time_kept":31535999.992000103,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":942,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"收入 rose. 😀","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624936.6,"first_text_at":1798624936.617,"detached_at":null,"ended_at":1798624936.617,"inbox_position":1798624936618,"seen":true,"seen_by":[],"feedback":null,"notices":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_0005cf82682d3420d10','c30335396c989d95fc208400b49e64cf',NULL,'7788d15398adb8ec00ba2842d58ee513',1,NULL,'play','','completed',NULL,1798624936.641,1798624936.66,NULL,NULL,NULL,1363,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798624936.66,NULL,NULL,1798624936661,1.900005340576171875e-02,'{"id":"r_0005cf82682d3420d10","user":"c30335396c989d95fc208400b49e64cf","tenant":null,"conversation":"7788d15398adb8ec00ba2842d58ee513","session":"tree","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624936.641,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":1363,"place":null,"turn_ends_at":1798624966.647,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160936.641,"detach_at":1798624966.641,"detached":null,"quiet_since":1798624936.6590002,"waited":0,"time_kept":31535999.993999958,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":1,"writes_confirmed":1,"longest_draft":0,"folded_bytes":1363,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"After.","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624936.647,"first_text_at":1798624936.652,"detached_at":null,"ended_at":1798624936.66,"inbox_position":1798624936661,"seen":false,"seen_by":[],"feedback":null,"notices":{"result":1798624936.66},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_0003817e3da3a6a8ae8','c30335396c989d95fc208400b49e64cf',NULL,'7788d15398adb8ec00ba2842d58ee513',2,'r_0005cf82682d3420d10','play','','completed',NULL,1798624936.668,1798624936.681,NULL,NULL,NULL,761,0,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798624936682,1.3000011444091796875e-02,'{"id":"r_0003817e3da3a6a8ae8","user":"c30335396c989d95fc208400b49e64cf","tenant":null,"conversation":"7788d15398adb8ec00ba2842d58ee513","session":"tree","position":2,"parent":"r_0005cf82682d3420d10","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624936.668,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":761,"place":null,"turn_ends_at":1798624966.676,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160936.668,"detach_at":1798624966.668,"detached":null,"quiet_since":1798624936.681,"waited":0,"time_kept":31535999.991999865,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":761,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Discarded.","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624936.676,"first_text_at":1798624936.681,"detached_at":null,"ended_at":1798624936.681,"inbox_position":1798624936682,"seen":true,"seen_by":[],"feedback":null,"notices":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000da6c6b0c1e27e394','c30335396c989d95fc208400b49e64cf',NULL,'7788d15398adb8ec00ba2842d58ee513',3,'r_0005cf82682d3420d10','play','','completed',NULL,1798624936.689,1798624936.703,NULL,NULL,NULL,746,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798624936.703,NULL,NULL,1798624936704,1.40001773834228515625e-02,'{"id":"r_000da6c6b0c1e27e394","user":"c30335396c989d95fc208400b49e64cf","tenant":null,"conversation":"7788d15398adb8ec00ba2842d58ee513","session":"tree","position":3,"parent":"r_0005cf82682d3420d10","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624936.689,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":746,"place":null,"turn_ends_at":1798624966.698,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160936.689,"detach_at":1798624966.689,"detached":null,"quiet_since":1798624936.7020001,"waited":0,"time_kept":31535999.990999937,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":746,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Kept.","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624936.698,"first_text_at":1798624936.7020001,"detached_at":null,"ended_at":1798624936.703,"inbox_position":1798624936704,"seen":false,"seen_by":[],"feedback":null,"notices":{"result":1798624936.703},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_00036bb070ea505b9bf','c30335396c989d95fc208400b49e64cf',NULL,'7a09466ce1e63751f62fb1db752a77b0',3,'r_000adc87e3aeeaddf03','play','','failed','agent_error',1798624936.711,1798624936.723,NULL,NULL,NULL,790,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798624936.723,NULL,NULL,1798624936724,NULL,'{"id":"r_00036bb070ea505b9bf","user":"c30335396c989d95fc208400b49e64cf","tenant":null,"conversation":"7a09466ce1e63751f62fb1db752a77b0","session":"q3","position":3,"parent":"r_000adc87e3aeeaddf03","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624936.711,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":790,"place":null,"turn_ends_at":1798624966.716,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830160936.711,"detach_at":1798624966.711,"detached":null,"quiet_since":1798624936.7220001,"waited":0,"time_kept":31535999.994999886,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":790,"unfolded_bytes":0,"outcome":"failed","cause":"agent_error","canceled_by":null,"error":null,"exception":{"type":"RuntimeError","message":"failed"},"incomplete":false,"summary":"Cut short","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624936.716,"first_text_at":1798624936.7220001,"detached_at":null,"ended_at":1798624936.723,"inbox_position":1798624936724,"seen":false,"seen_by":[],"feedback":null,"notices":{"result":1798624936.723},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000d39a581f508631c3','c30335396c989d95fc208400b49e64cf',NULL,'8d79fe3d08598a9fd5e07f14ae88c899',1,NULL,'play','','waiting',NULL,1798624936.73,NULL,NULL,NULL,NULL,248,0,0,NULL,'8d79fe3d08598a9fd5e07f14ae88c899',1798624936.73,1798624937.064,NULL,0,NULL,4.95222493674200058e+09,NULL,1798624936.742,1798624936.742,NULL,NULL,NULL,'{"id":"r_000d39a581f508631c3","user":"c30335396c989d95fc208400b49e64cf","tenant":null,"conversation":"8d79fe3d08598a9fd5e07f14ae88c899","session":"open","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624936.73,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":248,"place":null,"turn_ends_at":1798624966.735,"ready_at":1798624937.064,"lease":null,"attempt":1,"starts_used":0,"orphaned_at":1798624937.064,"watched":false,"deadline_at":1830160936.7370002,"detach_at":1798624966.73,"detached":null,"quiet_since":1798624936.74,"waited":0,"time_kept":31535999.995000124,"time_given_back":0.0070002079010009766,"question":{"question":"q1","prompt":"Go on?","choices":[],"by_link":false,"asked_at":1798624936.742,"closes_at":4952224936.742001},"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":1164,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624936.735,"first_text_at":null,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"notices":{"question":1798624936.742},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000611a41075b58fec8','c30335396c989d95fc208400b49e64cf',NULL,'4567bf6cadea552db176637a952d0106',1,NULL,'durable','','waiting',NULL,1798624936.765,NULL,NULL,NULL,NULL,341,0,0,NULL,'4567bf6cadea552db176637a952d0106',1798624936.765,NULL,NULL,0,NULL,4952224936.786,NULL,1798624936.786,1798624936.786,NULL,NULL,NULL,'{"id":"r_000611a41075b58fec8","user":"c30335396c989d95fc208400b49e64cf","tenant":null,"conversation":"4567bf6cadea552db176637a952d0106","session":"parked","position":1,"parent":null,"agent":"durable","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","durable":true,"steerable":true,"on_end":true},"created_at":1798624936.765,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":341,"place":null,"turn_ends_at":1798624966.772,"ready_at":null,"lease":null,"attempt":1,"starts_used":0,"orphaned_at":null,"watched":false,"deadline_at":1830160936.7710001,"detach_at":1798624966.765,"detached":null,"quiet_since":1798624936.784,"waited":0,"time_kept":31535999.985000134,"time_given_back":0.006000041961669922,"question":{"question":"q1","prompt":"Deliver it?","choices":[],"by_link":false,"asked_at":1798624936.786,"closes_at":4952224936.786},"answers":{},"messages":{"4e694caacfca1ab7fd98d002":"bc8f9a6ea98120fc9b7aa762"},"senders":{},"guests":[],"message_bytes":10,"messages_read":0,"calls":{},"writes_begun":1,"writes_confirmed":1,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":2373,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798624936.772,"first_text_at":1798624936.784,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"notices":{"question":1798624936.786},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_00052f21a2dad2731f5','c30335396c989d95fc208400b49e64cf',NULL,'7a09466ce1e63751f62fb1db752a77b0',4,'r_00036bb070ea505b9bf','play','','queued',NULL,1798624937.108,NULL,NULL,NULL,NULL,222,0,0,NULL,'7a09466ce1e63751f62fb1db752a77b0',1798624937.108,1798624937.108,NULL,0,NULL,1798624967.108,NULL,NULL,NULL,NULL,NULL,NULL,'{"id":"r_00052f21a2dad2731f5","user":"c30335396c989d95fc208400b49e64cf","tenant":null,"conversation":"7a09466ce1e63751f62fb1db752a77b0","session":"q3","position":4,"parent":"r_00036bb070ea505b9bf","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798624937.108,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":222,"place":"turn","turn_ends_at":null,"ready_at":1798624937.108,"lease":null,"attempt":0,"starts_used":0,"orphaned_at":null,"watched":false,"deadline_at":1830160937.108,"detach_at":1798624967.108,"detached":null,"quiet_since":1798624937.108,"waited":0,"time_kept":null,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":501,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":null,"first_text_at":null,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"notices":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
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
INSERT INTO "afterword_setting" VALUES('id','290bc3bf02e16962');
INSERT INTO "afterword_setting" VALUES('secret','eec41bf685e18d576833c88d63ac0d6968a394ab759cd83f25bf58950f3e11db');
INSERT INTO "afterword_setting" VALUES('partitions','16');
INSERT INTO "afterword_setting" VALUES('redis','c64bc1673c91364c');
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
INSERT INTO "afterword_state" VALUES('7a09466ce1e63751f62fb1db752a77b0','645dd68dfe8e55b5bc364f7a',12,'{"n":1}');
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
INSERT INTO "afterword_usage" VALUES('c30335396c989d95fc208400b49e64cf','2026-12-30','play','',NULL,6,0,0,47);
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
INSERT INTO "afterword_user" VALUES('c30335396c989d95fc208400b49e64cf','ada:季度',NULL,'ada:季度',NULL,NULL,NULL,'{"key":"c30335396c989d95fc208400b49e64cf","name":"ada:季度","revoked_at":null,"erased_at":null,"erasing":false,"unended":3,"bytes":6131,"files":0,"file_bytes":0,"submits":10,"submits_since":1798624936.547,"unread":4,"inbox_version":1798624936724,"inbox_last":"r_00036bb070ea505b9bf","questions_version":1798624936786,"contacts":{"email":"ada@example.com"},"contacts_at":1798624936.479,"preferences":{"when":"unseen","milestones":false,"content":"summary","locale":"zh","timezone":"Asia/Shanghai"},"devices":{},"unsubscribes":0,"unsubscribed":{},"link_key":"kcG_Uo0qJnkSIAYRqBdsrw","digest_ends_at":null}');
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
SELECT r.id, r.tenant, u.name AS user_id, c.session, r.agent, r.state, r.cause, r.created_at,
    r.ended_at, r.input_tokens, r.output_tokens, r.rating
FROM afterword_run r
JOIN afterword_conversation c ON c.id = r.conversation
JOIN afterword_user u ON u.key = r.user_key;
COMMIT;
