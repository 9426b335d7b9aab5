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
    words text NOT NULL,
    record text NOT NULL,
    PRIMARY KEY (id)
);
INSERT INTO "afterword_conversation" VALUES('312a515fd9a73b80402789b59f9200bc','e1be549d707971c490d7443d803d27a5',NULL,'q3',1798627623.446,1798627623446,1798627623446,'play','{"id":"312a515fd9a73b80402789b59f9200bc","user":"e1be549d707971c490d7443d803d27a5","tenant":null,"session":"q3","title":"play","updated_at":1798627623.446,"version":1798627623446,"notable_version":1798627623446,"positions":4,"head":"r_000ae3ae6298ffb90a8","members":{}}');
INSERT INTO "afterword_conversation" VALUES('3365dd397b960676279792f426e91bbd','e1be549d707971c490d7443d803d27a5',NULL,'tree',1798627623.019,1798627623031,1798627623031,'play','{"id":"3365dd397b960676279792f426e91bbd","user":"e1be549d707971c490d7443d803d27a5","tenant":null,"session":"tree","title":"play","updated_at":1798627623.019,"version":1798627623031,"notable_version":1798627623031,"positions":3,"head":"r_000091b98c75fd6b8d2","members":{}}');
INSERT INTO "afterword_conversation" VALUES('3e24c7a0713cb5694e4d9ec9aff3bf56','e1be549d707971c490d7443d803d27a5',NULL,'open',1798627623.063,1798627623404,1798627623404,'play','{"id":"3e24c7a0713cb5694e4d9ec9aff3bf56","user":"e1be549d707971c490d7443d803d27a5","tenant":null,"session":"open","title":"play","updated_at":1798627623.063,"version":1798627623404,"notable_version":1798627623404,"positions":1,"head":"r_000f136607e77df19c3","members":{}}');
INSERT INTO "afterword_conversation" VALUES('4a0c4038456b058230f7f4532e07cf51','e1be549d707971c490d7443d803d27a5',NULL,'parked',1798627623.1,1798627623396,1798627623396,'durable','{"id":"4a0c4038456b058230f7f4532e07cf51","user":"e1be549d707971c490d7443d803d27a5","tenant":null,"session":"parked","title":"durable","updated_at":1798627623.1,"version":1798627623396,"notable_version":1798627623396,"positions":1,"head":"r_0009d48f2596e911d9e","members":{}}');
CREATE TABLE afterword_count (
    hour bigint NOT NULL,
    name text NOT NULL,
    count bigint NOT NULL,
    PRIMARY KEY (hour, name)
);
INSERT INTO "afterword_count" VALUES(499618,'ended:completed',5);
INSERT INTO "afterword_count" VALUES(499618,'first_text:31',1);
INSERT INTO "afterword_count" VALUES(499618,'first_text:28',1);
INSERT INTO "afterword_count" VALUES(499618,'tool:22:order',1);
INSERT INTO "afterword_count" VALUES(499618,'first_text:24',1);
INSERT INTO "afterword_count" VALUES(499618,'first_text:27',2);
INSERT INTO "afterword_count" VALUES(499618,'first_text:26',1);
INSERT INTO "afterword_count" VALUES(499618,'ended:failed',1);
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
INSERT INTO "afterword_draft" VALUES('r_0000853696b1fed4b64',NULL,'long expired.
long expired.','{"run":{"id":"r_0000853696b1fed4b64","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":null,"input":["Long expired."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":0,"detached":false,"message":null,"text":"","parts":[],"format":"markdown","partial":false,"preview":null,"summary":"Long expired.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":true,"deliveries":[],"created_at":1798627622.885,"detach_at":1798627652.885,"deadline_at":1830163622.885,"expected_at":null,"wakes_at":null,"ended_at":1798627622.903},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_000aefb17c20dae8b0d',1798627622.951,'milestone
fetched
data
rows
save
notes
收入 **rose**. 😀
收入 **rose**. 😀','{"run":{"id":"r_000aefb17c20dae8b0d","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":"r_0000853696b1fed4b64","input":[["milestone","Fetched"],["data","rows",[1.5]],["save","notes",{"n":1}],"收入 **rose**. 😀"],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"data","name":"rows"},{"type":"text","text":"收入 **rose**. 😀"}],"format":"markdown","partial":false,"preview":null,"summary":"收入 rose. 😀","progress":null,"milestones":[{"message":"Fetched","at":1798627622.944}],"data":{"rows":[1.5]},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798627622.935,"detach_at":1798627652.935,"deadline_at":1830163622.935,"expected_at":null,"wakes_at":null,"ended_at":1798627622.951},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_0005323aa42a9c8bd10',1798627622.986,'reason
hm.
before. 
order
chair
source
https://a.example
after.
before. after.','{"run":{"id":"r_0005323aa42a9c8bd10","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":null,"input":[["reason","Hm."],"Before. ",["order","chair"],["source","https://a.example"],"After."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"reasoning","text":"Hm."},{"type":"text","text":"Before. "},{"type":"tool","call":"c1"},{"type":"source","url":"https://a.example","title":null},{"type":"text","text":"After."}],"format":"markdown","partial":false,"preview":null,"summary":"After.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[{"call":"c1","tool":"order","label":null,"state":"ok","stale":false,"partial":false,"fraction":null,"message":null,"elapsed":0.006,"input":null,"output":null,"parent":null,"fallback":false}],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798627622.968,"detach_at":1798627652.968,"deadline_at":1830163622.968,"expected_at":null,"wakes_at":null,"ended_at":1798627622.986},"calls":[{"call":"c1","tool":"order","label":null,"state":"ok","stale":false,"partial":false,"fraction":null,"message":null,"elapsed":0.006,"input":null,"output":null,"parent":null,"fallback":false,"began_at":1798627622.976}]}');
INSERT INTO "afterword_draft" VALUES('r_000c01f4df91c5c95cb',1798627623.009,'discarded.
discarded.','{"run":{"id":"r_000c01f4df91c5c95cb","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":"r_0005323aa42a9c8bd10","input":["Discarded."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Discarded."}],"format":"markdown","partial":false,"preview":null,"summary":"Discarded.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798627622.996,"detach_at":1798627652.996,"deadline_at":1830163622.996,"expected_at":null,"wakes_at":null,"ended_at":1798627623.009},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_000091b98c75fd6b8d2',1798627623.031,'kept.
kept.','{"run":{"id":"r_000091b98c75fd6b8d2","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":"r_0005323aa42a9c8bd10","input":["Kept."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Kept."}],"format":"markdown","partial":false,"preview":null,"summary":"Kept.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798627623.019,"detach_at":1798627653.019,"deadline_at":1830163623.019,"expected_at":null,"wakes_at":null,"ended_at":1798627623.031},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_0003d5bf9a95034866b',1798627623.052,'cut short
raise
failed
cut short','{"run":{"id":"r_0003d5bf9a95034866b","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":"r_000aefb17c20dae8b0d","input":["Cut short",["raise","failed"]],"files":[],"message_id":null,"state":"failed","cause":"agent_error","error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Cut short"}],"format":"markdown","partial":true,"preview":null,"summary":"Cut short","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798627623.04,"detach_at":1798627653.04,"deadline_at":1830163623.04,"expected_at":1798627623.056,"wakes_at":null,"ended_at":1798627623.052},"calls":[]}');
CREATE TABLE afterword_event (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    version bigint NOT NULL,
    batch bigint NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (run, version, batch)
);
INSERT INTO "afterword_event" VALUES('r_000f136607e77df19c3',1798627623063,0,'[{"type":"run.accepted","agent":"play","input":[["ask","Go on?",{"timeout":3153600000}]],"parent":null,"message":"On it.","detach_at":1798627653.063,"deadline_at":1830163623.063,"author":"ada:季度","expected_at":1798627623.079,"session":"open","run":"r_000f136607e77df19c3","at":1798627623.063}]');
INSERT INTO "afterword_event" VALUES('r_000f136607e77df19c3',1798627623069,1,'[{"type":"run.started","attempt":1,"message":null,"session":"open","run":"r_000f136607e77df19c3","at":1798627623.072}]');
INSERT INTO "afterword_event" VALUES('r_000f136607e77df19c3',1798627623076,0,'[{"type":"question","question":"q1","prompt":"Go on?","choices":null,"details":null,"session":"open","run":"r_000f136607e77df19c3","at":1798627623.076}]');
INSERT INTO "afterword_event" VALUES('r_0009d48f2596e911d9e',1798627623100,0,'[{"type":"run.accepted","agent":"durable","input":[["order","desk"],"Ordered. ",["ask","Deliver it?",{"timeout":3153600000}],["incoming"]],"parent":null,"message":"Got it. Working on it…","detach_at":1798627653.1,"deadline_at":1830163623.1,"author":"ada:季度","expected_at":null,"code":"accepted","session":"parked","run":"r_0009d48f2596e911d9e","at":1798627623.1}]');
INSERT INTO "afterword_event" VALUES('r_0009d48f2596e911d9e',1798627623108,1,'[{"type":"run.started","attempt":1,"message":null,"session":"parked","run":"r_0009d48f2596e911d9e","at":1798627623.111},{"type":"tool.started","call":"c1","tool":"order","label":null,"writes":true,"session":"parked","run":"r_0009d48f2596e911d9e","at":1798627623.112}]');
INSERT INTO "afterword_event" VALUES('r_0009d48f2596e911d9e',1798627623118,0,'[{"type":"tool.ended","call":"c1","tool":"order","state":"ok","stale":false,"partial":false,"elapsed":0.006,"session":"parked","run":"r_0009d48f2596e911d9e","at":1798627623.118}]');
INSERT INTO "afterword_event" VALUES('r_0009d48f2596e911d9e',1798627623122,2,'[{"type":"draft.delta","session":"parked","run":"r_0009d48f2596e911d9e","text":"Ordered. "}]');
INSERT INTO "afterword_event" VALUES('r_0009d48f2596e911d9e',1798627623127,0,'[{"type":"question","question":"q1","prompt":"Deliver it?","choices":null,"details":null,"session":"parked","run":"r_0009d48f2596e911d9e","at":1798627623.127}]');
INSERT INTO "afterword_event" VALUES('r_0009d48f2596e911d9e',1798627623396,0,'[{"type":"message","input":"By noon.","session":"parked","run":"r_0009d48f2596e911d9e","at":1798627623.396}]');
INSERT INTO "afterword_event" VALUES('r_000ae3ae6298ffb90a8',1798627623446,0,'[{"type":"run.accepted","agent":"play","input":[["load","notes"],"Queued."],"parent":"r_0003d5bf9a95034866b","message":"On it.","detach_at":1798627653.446,"deadline_at":1830163623.446,"author":"ada:季度","expected_at":1798627623.4620001,"session":"q3","run":"r_000ae3ae6298ffb90a8","at":1798627623.446}]');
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
INSERT INTO "afterword_item" VALUES('r_000f136607e77df19c3','request','','{"input":[["ask","Go on?",{"timeout":3153600000}]],"claims":{"sub":"ada:季度","iat":1798627623.0585446,"exp":1798631223.0585449},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
INSERT INTO "afterword_item" VALUES('r_000f136607e77df19c3','asked','q1','{"question":"q1","key":"d94baa31f08db921.1","prompt":"Go on?","choices":null,"details":null,"after":0,"state":"open","value":null}');
INSERT INTO "afterword_item" VALUES('r_0009d48f2596e911d9e','request','','{"input":[["order","desk"],"Ordered. ",["ask","Deliver it?",{"timeout":3153600000}],["incoming"]],"claims":{"sub":"ada:季度","iat":1798627623.097331,"exp":1798631223.0973313},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
INSERT INTO "afterword_item" VALUES('r_0009d48f2596e911d9e','write','1f277b10275e7391ee16227381cee9ff','{"key":"1f277b10275e7391ee16227381cee9ff","tool":"order","call":"c1","json":"null","saved":false,"began_at":1798627623.112}');
INSERT INTO "afterword_item" VALUES('r_0009d48f2596e911d9e','asked','q1','{"question":"q1","key":"7d124fc6e1c96f33.1","prompt":"Deliver it?","choices":null,"details":null,"after":1,"state":"open","value":null}');
INSERT INTO "afterword_item" VALUES('r_0009d48f2596e911d9e','message','0','"By noon."');
INSERT INTO "afterword_item" VALUES('r_000ae3ae6298ffb90a8','request','','{"input":[["load","notes"],"Queued."],"claims":{"sub":"ada:季度","iat":1798627623.4429371,"exp":1798631223.4429374},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
CREATE TABLE afterword_journal (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    number bigint NOT NULL,
    record bytea NOT NULL,
    PRIMARY KEY (run, number)
);
INSERT INTO "afterword_journal" VALUES('r_0009d48f2596e911d9e',1,X'78012D8E4D4AC3401CC5371E242790CC24CD4C71E1115CBA2CFFCCBC94D049264CA695EE54104410AC1BF76DD2D6A27728B13B4FD095573115778FC7FBF83DAD26981F03110F35288C87034A383199891892A75CE9500AA1E5C64159A7EB97F58DCB3DEAC53160191722652117038868C80096702E22C91430CCB2A6A65C2F1E1A3FAFF0E1AD35E7B527E7A11B45C62C156B4E66DBAFC2B5865298FDFFF8575BD30CFA769797CA16958147D7945460776A047F8D7596C3E8FAEE9DDC785AA0F4F53150129A32424FA4A2882B9984B18C53AD19A23449E5D6DB5161757FD4CEC84C71B87E7D6C7B288FA59D9C8441B7A231F69BAA07CDC9749F99B3C528EB795352936EEB50A18FEBAE8573D6ED373054D5D0DF97F7E5DBF3D5CFC5E1AC9C1AF30BE1A68CC8');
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
INSERT INTO "afterword_run" VALUES('r_0000853696b1fed4b64','e1be549d707971c490d7443d803d27a5',NULL,'312a515fd9a73b80402789b59f9200bc',1,NULL,'play','','completed',NULL,1798627622.885,1798627622.903,NULL,NULL,NULL,706,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798627622.903,NULL,NULL,1798627622904,1.8000125885009765625e-02,'{"id":"r_0000853696b1fed4b64","user":"e1be549d707971c490d7443d803d27a5","tenant":null,"conversation":"312a515fd9a73b80402789b59f9200bc","session":"q3","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798627622.885,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":706,"place":null,"turn_ends_at":1798627652.892,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830163622.885,"detach_at":1798627652.885,"detached":null,"quiet_since":1798627622.903,"looked_at_by":null,"waited":0,"time_kept":31535999.99300003,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":706,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Long expired.","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798627622.892,"first_text_at":1798627622.903,"detached_at":null,"ended_at":1798627622.903,"inbox_position":1798627622904,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798627622.903},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":true,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000aefb17c20dae8b0d','e1be549d707971c490d7443d803d27a5',NULL,'312a515fd9a73b80402789b59f9200bc',2,'r_0000853696b1fed4b64','play','','completed',NULL,1798627622.935,1798627622.951,NULL,NULL,NULL,942,0,0,'312a515fd9a73b80402789b59f9200bc8a581be8c2b84f32f99ef564',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798627622952,1.60000324249267578125e-02,'{"id":"r_000aefb17c20dae8b0d","user":"e1be549d707971c490d7443d803d27a5","tenant":null,"conversation":"312a515fd9a73b80402789b59f9200bc","session":"q3","position":2,"parent":"r_0000853696b1fed4b64","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798627622.935,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":"8a581be8c2b84f32f99ef564","digest":"90a5c1c2cfaa0c0e95ef9c3b","bytes":942,"place":null,"turn_ends_at":1798627652.942,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830163622.935,"detach_at":1798627652.935,"detached":null,"quiet_since":1798627622.9490001,"looked_at_by":null,"waited":0,"time_kept":31535999.99300003,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":942,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"收入 rose. 😀","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798627622.942,"first_text_at":1798627622.9490001,"detached_at":null,"ended_at":1798627622.951,"inbox_position":1798627622952,"seen":true,"seen_by":[],"feedback":null,"news":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_0005323aa42a9c8bd10','e1be549d707971c490d7443d803d27a5',NULL,'3365dd397b960676279792f426e91bbd',1,NULL,'play','','completed',NULL,1798627622.968,1798627622.986,NULL,NULL,NULL,1364,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798627622.986,NULL,NULL,1798627622987,1.8000125885009765625e-02,'{"id":"r_0005323aa42a9c8bd10","user":"e1be549d707971c490d7443d803d27a5","tenant":null,"conversation":"3365dd397b960676279792f426e91bbd","session":"tree","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798627622.968,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":1364,"place":null,"turn_ends_at":1798627652.972,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830163622.968,"detach_at":1798627652.968,"detached":null,"quiet_since":1798627622.984,"looked_at_by":null,"waited":0,"time_kept":31535999.99600005,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":1,"writes_confirmed":1,"longest_draft":0,"folded_bytes":1364,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"After.","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798627622.972,"first_text_at":1798627622.977,"detached_at":null,"ended_at":1798627622.986,"inbox_position":1798627622987,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798627622.986},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000c01f4df91c5c95cb','e1be549d707971c490d7443d803d27a5',NULL,'3365dd397b960676279792f426e91bbd',2,'r_0005323aa42a9c8bd10','play','','completed',NULL,1798627622.996,1798627623.009,NULL,NULL,NULL,761,0,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798627623010,1.3000011444091796875e-02,'{"id":"r_000c01f4df91c5c95cb","user":"e1be549d707971c490d7443d803d27a5","tenant":null,"conversation":"3365dd397b960676279792f426e91bbd","session":"tree","position":2,"parent":"r_0005323aa42a9c8bd10","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798627622.996,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":761,"place":null,"turn_ends_at":1798627653.003,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830163622.996,"detach_at":1798627652.996,"detached":null,"quiet_since":1798627623.0080001,"looked_at_by":null,"waited":0,"time_kept":31535999.99300003,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":761,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Discarded.","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798627623.003,"first_text_at":1798627623.0080001,"detached_at":null,"ended_at":1798627623.009,"inbox_position":1798627623010,"seen":true,"seen_by":[],"feedback":null,"news":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000091b98c75fd6b8d2','e1be549d707971c490d7443d803d27a5',NULL,'3365dd397b960676279792f426e91bbd',3,'r_0005323aa42a9c8bd10','play','','completed',NULL,1798627623.019,1798627623.031,NULL,NULL,NULL,746,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798627623.031,NULL,NULL,1798627623032,1.19998455047607421875e-02,'{"id":"r_000091b98c75fd6b8d2","user":"e1be549d707971c490d7443d803d27a5","tenant":null,"conversation":"3365dd397b960676279792f426e91bbd","session":"tree","position":3,"parent":"r_0005323aa42a9c8bd10","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798627623.019,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":746,"place":null,"turn_ends_at":1798627653.026,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830163623.019,"detach_at":1798627653.019,"detached":null,"quiet_since":1798627623.03,"looked_at_by":null,"waited":0,"time_kept":31535999.99300003,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":746,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Kept.","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798627623.026,"first_text_at":1798627623.03,"detached_at":null,"ended_at":1798627623.031,"inbox_position":1798627623032,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798627623.031},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_0003d5bf9a95034866b','e1be549d707971c490d7443d803d27a5',NULL,'312a515fd9a73b80402789b59f9200bc',3,'r_000aefb17c20dae8b0d','play','','failed','agent_error',1798627623.04,1798627623.052,NULL,NULL,NULL,787,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798627623.052,NULL,NULL,1798627623053,NULL,'{"id":"r_0003d5bf9a95034866b","user":"e1be549d707971c490d7443d803d27a5","tenant":null,"conversation":"312a515fd9a73b80402789b59f9200bc","session":"q3","position":3,"parent":"r_000aefb17c20dae8b0d","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798627623.04,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":787,"place":null,"turn_ends_at":1798627653.046,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830163623.04,"detach_at":1798627653.04,"detached":null,"quiet_since":1798627623.052,"looked_at_by":null,"waited":0,"time_kept":31535999.993999958,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":787,"unfolded_bytes":0,"outcome":"failed","cause":"agent_error","canceled_by":null,"error":null,"exception":{"type":"RuntimeError","message":"failed"},"incomplete":false,"summary":"Cut short","usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798627623.046,"first_text_at":1798627623.052,"detached_at":null,"ended_at":1798627623.052,"inbox_position":1798627623053,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798627623.052},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000f136607e77df19c3','e1be549d707971c490d7443d803d27a5',NULL,'3e24c7a0713cb5694e4d9ec9aff3bf56',1,NULL,'play','','waiting',NULL,1798627623.063,NULL,NULL,NULL,NULL,248,0,0,NULL,'3e24c7a0713cb5694e4d9ec9aff3bf56',1798627623.063,1798627623.404,NULL,0,NULL,4952227623.076,NULL,1798627623.076,1798627623.076,NULL,NULL,NULL,'{"id":"r_000f136607e77df19c3","user":"e1be549d707971c490d7443d803d27a5","tenant":null,"conversation":"3e24c7a0713cb5694e4d9ec9aff3bf56","session":"open","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798627623.063,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":248,"place":null,"turn_ends_at":1798627653.069,"ready_at":1798627623.404,"lease":null,"attempt":1,"starts_used":0,"orphaned_at":1798627623.404,"watched":false,"deadline_at":1830163623.07,"detach_at":1798627653.063,"detached":null,"quiet_since":1798627623.072,"looked_at_by":null,"waited":0,"time_kept":31535999.993999958,"time_given_back":0.006999969482421875,"question":{"question":"q1","prompt":"Go on?","choices":[],"by_link":false,"asked_at":1798627623.076,"closes_at":4952227623.076},"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":1163,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798627623.069,"first_text_at":null,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"news":{"question":1798627623.076},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_0009d48f2596e911d9e','e1be549d707971c490d7443d803d27a5',NULL,'4a0c4038456b058230f7f4532e07cf51',1,NULL,'durable','','waiting',NULL,1798627623.1,NULL,NULL,NULL,NULL,341,0,0,NULL,'4a0c4038456b058230f7f4532e07cf51',1798627623.1,NULL,NULL,0,NULL,4952227623.127,NULL,1798627623.127,1798627623.127,NULL,NULL,NULL,'{"id":"r_0009d48f2596e911d9e","user":"e1be549d707971c490d7443d803d27a5","tenant":null,"conversation":"4a0c4038456b058230f7f4532e07cf51","session":"parked","position":1,"parent":null,"agent":"durable","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","durable":true,"steerable":true,"on_end":true},"created_at":1798627623.1,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":341,"place":null,"turn_ends_at":1798627653.108,"ready_at":null,"lease":null,"attempt":1,"starts_used":0,"orphaned_at":null,"watched":false,"deadline_at":1830163623.105,"detach_at":1798627653.1,"detached":null,"quiet_since":1798627623.1230001,"looked_at_by":null,"waited":0,"time_kept":31535999.977999926,"time_given_back":0.005000114440917969,"question":{"question":"q1","prompt":"Deliver it?","choices":[],"by_link":false,"asked_at":1798627623.127,"closes_at":4952227623.127},"answers":{},"messages":{"352430d0b85b719e5ebbe3bb":"bc8f9a6ea98120fc9b7aa762"},"senders":{},"guests":[],"message_bytes":10,"messages_read":0,"calls":{},"writes_begun":1,"writes_confirmed":1,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":2367,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798627623.108,"first_text_at":1798627623.1230001,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"news":{"question":1798627623.127},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000ae3ae6298ffb90a8','e1be549d707971c490d7443d803d27a5',NULL,'312a515fd9a73b80402789b59f9200bc',4,'r_0003d5bf9a95034866b','play','','queued',NULL,1798627623.446,NULL,NULL,NULL,NULL,222,0,0,NULL,'312a515fd9a73b80402789b59f9200bc',1798627623.446,1798627623.446,NULL,0,NULL,1798627653.446,NULL,NULL,NULL,NULL,NULL,NULL,'{"id":"r_000ae3ae6298ffb90a8","user":"e1be549d707971c490d7443d803d27a5","tenant":null,"conversation":"312a515fd9a73b80402789b59f9200bc","session":"q3","position":4,"parent":"r_0003d5bf9a95034866b","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798627623.446,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":222,"place":"turn","turn_ends_at":null,"ready_at":1798627623.446,"lease":null,"attempt":0,"starts_used":0,"orphaned_at":null,"watched":false,"deadline_at":1830163623.446,"detach_at":1798627653.446,"detached":null,"quiet_since":1798627623.446,"looked_at_by":null,"waited":0,"time_kept":null,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":501,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"pauses":[],"outages":[],"call_exceptions":{},"started_at":null,"first_text_at":null,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"news":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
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
INSERT INTO "afterword_setting" VALUES('id','207c2e730fb1b399');
INSERT INTO "afterword_setting" VALUES('secret','d3f78caadaf417c06f815b797fd630bb38ba5c851657c84a96b38cbde473c934');
INSERT INTO "afterword_setting" VALUES('partitions','16');
INSERT INTO "afterword_setting" VALUES('redis','d28f223684575812');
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
INSERT INTO "afterword_state" VALUES('312a515fd9a73b80402789b59f9200bc','645dd68dfe8e55b5bc364f7a',12,'{"n":1}');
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
INSERT INTO "afterword_usage" VALUES('e1be549d707971c490d7443d803d27a5','2026-12-30','play','',NULL,6,0,0,38);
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
INSERT INTO "afterword_user" VALUES('e1be549d707971c490d7443d803d27a5','ada:季度',NULL,'ada:季度',NULL,NULL,NULL,'{"key":"e1be549d707971c490d7443d803d27a5","name":"ada:季度","revoked_at":null,"erased_at":null,"erasing":false,"unended":3,"bytes":6129,"files":0,"file_bytes":0,"submits":10,"submits_since":1798627622.885,"unread":4,"inbox_version":1798627623053,"inbox_last":"r_0003d5bf9a95034866b","questions_version":1798627623127,"contacts":{"email":"ada@example.com"},"contacts_at":1798627622.854,"preferences":{"when":"unseen","milestones":false,"content":"summary","locale":"zh","timezone":"Asia/Shanghai"},"devices":{},"unsubscribes":0,"unsubscribed":{},"link_key":"-uDvLtzbpFfpCIqRee0iRg","digest_ends_at":null}');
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
