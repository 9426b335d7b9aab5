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
INSERT INTO "afterword_conversation" VALUES('a44ca32a383f61f547bc28e4484606a3','0fe1e4ac6057b3f32c98891dfdd4cd3c',NULL,'q3',1798687799.237,1798687799237,1798687799237,NULL,'play','{"id":"a44ca32a383f61f547bc28e4484606a3","user":"0fe1e4ac6057b3f32c98891dfdd4cd3c","tenant":null,"session":"q3","title":"play","titled_by":null,"updated_at":1798687799.237,"version":1798687799237,"notable_version":1798687799237,"positions":4,"head":"r_000369d844069b94308","members":{},"is_all_from_slack":false,"barred":[]}');
INSERT INTO "afterword_conversation" VALUES('f0f5ca9192d995e3095457f36698a958','0fe1e4ac6057b3f32c98891dfdd4cd3c',NULL,'tree',1798687798.827,1798687798837,1798687798837,NULL,'play','{"id":"f0f5ca9192d995e3095457f36698a958","user":"0fe1e4ac6057b3f32c98891dfdd4cd3c","tenant":null,"session":"tree","title":"play","titled_by":null,"updated_at":1798687798.827,"version":1798687798837,"notable_version":1798687798837,"positions":3,"head":"r_0007cce2ea4038051f5","members":{},"is_all_from_slack":false,"barred":[]}');
INSERT INTO "afterword_conversation" VALUES('7293e8a8d199e14bacbc6ac1453016f8','0fe1e4ac6057b3f32c98891dfdd4cd3c',NULL,'open',1798687798.861,1798687799195,1798687799195,NULL,'play','{"id":"7293e8a8d199e14bacbc6ac1453016f8","user":"0fe1e4ac6057b3f32c98891dfdd4cd3c","tenant":null,"session":"open","title":"play","titled_by":null,"updated_at":1798687798.861,"version":1798687799195,"notable_version":1798687799195,"positions":1,"head":"r_0008e275310c8923881","members":{},"is_all_from_slack":false,"barred":[]}');
INSERT INTO "afterword_conversation" VALUES('6a11cb041ec3301c275b3c6705fbfc64','0fe1e4ac6057b3f32c98891dfdd4cd3c',NULL,'parked',1798687798.905,1798687799189,1798687799189,NULL,'durable','{"id":"6a11cb041ec3301c275b3c6705fbfc64","user":"0fe1e4ac6057b3f32c98891dfdd4cd3c","tenant":null,"session":"parked","title":"durable","titled_by":null,"updated_at":1798687798.905,"version":1798687799189,"notable_version":1798687799189,"positions":1,"head":"r_000f080ec9d492cd615","members":{},"is_all_from_slack":false,"barred":[]}');
CREATE TABLE afterword_count (
    hour bigint NOT NULL,
    name text NOT NULL,
    count bigint NOT NULL,
    PRIMARY KEY (hour, name)
);
INSERT INTO "afterword_count" VALUES(499635,'ended:completed',5);
INSERT INTO "afterword_count" VALUES(499635,'first_text:29',1);
INSERT INTO "afterword_count" VALUES(499635,'first_text:32',1);
INSERT INTO "afterword_count" VALUES(499635,'tool:22:order',1);
INSERT INTO "afterword_count" VALUES(499635,'first_text:28',1);
INSERT INTO "afterword_count" VALUES(499635,'first_text:27',1);
INSERT INTO "afterword_count" VALUES(499635,'first_text:25',2);
INSERT INTO "afterword_count" VALUES(499635,'ended:failed',1);
INSERT INTO "afterword_count" VALUES(499635,'tool:19:order',1);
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
INSERT INTO "afterword_draft" VALUES('r_000ff2d18e5cb79aef3',NULL,'long expired.
long expired.','{"run":{"id":"r_000ff2d18e5cb79aef3","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":null,"input":["Long expired."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":0,"detached":false,"message":null,"text":"","parts":[],"format":"markdown","partial":false,"preview":null,"summary":"Long expired.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":true,"deliveries":[],"created_at":1798687798.688,"detach_at":1798687828.688,"deadline_at":1830223798.688,"expected_at":null,"wakes_at":null,"ended_at":1798687798.703},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_0008fdcb912655089bb',1798687798.759,'milestone
fetched
data
rows
save
notes
收入 **rose**. 😀
收入 **rose**. 😀','{"run":{"id":"r_0008fdcb912655089bb","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":"r_000ff2d18e5cb79aef3","input":[["milestone","Fetched"],["data","rows",[1.5]],["save","notes",{"n":1}],"收入 **rose**. 😀"],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"data","name":"rows"},{"type":"text","text":"收入 **rose**. 😀"}],"format":"markdown","partial":false,"preview":null,"summary":"收入 rose. 😀","progress":null,"milestones":[{"message":"Fetched","at":1798687798.75}],"data":{"rows":[1.5]},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798687798.738,"detach_at":1798687828.738,"deadline_at":1830223798.738,"expected_at":null,"wakes_at":null,"ended_at":1798687798.759},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_00055afd52337561e80',1798687798.798,'reason
hm.
before. 
order
chair
source
https://a.example
after.
before. after.','{"run":{"id":"r_00055afd52337561e80","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":null,"input":[["reason","Hm."],"Before. ",["order","chair"],["source","https://a.example"],"After."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"reasoning","text":"Hm."},{"type":"text","text":"Before. "},{"type":"tool","call":"c1"},{"type":"source","url":"https://a.example","title":null},{"type":"text","text":"After."}],"format":"markdown","partial":false,"preview":null,"summary":"After.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[{"call":"c1","tool":"order","label":null,"state":"ok","stale":false,"partial":false,"fraction":null,"message":null,"elapsed":0.006,"input":null,"output":null,"parent":null,"fallback":false}],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798687798.775,"detach_at":1798687828.775,"deadline_at":1830223798.775,"expected_at":null,"wakes_at":null,"ended_at":1798687798.798},"calls":[{"call":"c1","tool":"order","label":null,"state":"ok","stale":false,"partial":false,"fraction":null,"message":null,"elapsed":0.006,"input":null,"output":null,"parent":null,"fallback":false,"began_at":1798687798.788}]}');
INSERT INTO "afterword_draft" VALUES('r_000ad650ef7a28565ba',1798687798.818,'discarded.
discarded.','{"run":{"id":"r_000ad650ef7a28565ba","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":"r_00055afd52337561e80","input":["Discarded."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Discarded."}],"format":"markdown","partial":false,"preview":null,"summary":"Discarded.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798687798.805,"detach_at":1798687828.805,"deadline_at":1830223798.805,"expected_at":null,"wakes_at":null,"ended_at":1798687798.818},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_0007cce2ea4038051f5',1798687798.837,'kept.
kept.','{"run":{"id":"r_0007cce2ea4038051f5","session":"tree","agent":"play","author":"ada:季度","via":null,"parent":"r_00055afd52337561e80","input":["Kept."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Kept."}],"format":"markdown","partial":false,"preview":null,"summary":"Kept.","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798687798.827,"detach_at":1798687828.827,"deadline_at":1830223798.827,"expected_at":null,"wakes_at":null,"ended_at":1798687798.837},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_0002702a41b8ab72330',1798687798.853,'cut short
raise
failed
cut short','{"run":{"id":"r_0002702a41b8ab72330","session":"q3","agent":"play","author":"ada:季度","via":null,"parent":"r_0008fdcb912655089bb","input":["Cut short",["raise","failed"]],"files":[],"message_id":null,"state":"failed","cause":"agent_error","error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Cut short"}],"format":"markdown","partial":true,"preview":null,"summary":"Cut short","progress":null,"milestones":[],"data":{},"ui_state":null,"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798687798.843,"detach_at":1798687828.843,"deadline_at":1830223798.843,"expected_at":1798687798.858,"wakes_at":null,"ended_at":1798687798.853},"calls":[]}');
CREATE TABLE afterword_event (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    version bigint NOT NULL,
    batch bigint NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (run, version, batch)
);
INSERT INTO "afterword_event" VALUES('r_0008e275310c8923881',1798687798861,0,'[{"type":"run.accepted","agent":"play","input":[["ask","Go on?",{"timeout":3153600000}]],"parent":null,"message":"On it.","detach_at":1798687828.861,"deadline_at":1830223798.861,"author":"ada:季度","expected_at":1798687798.8760002,"session":"open","run":"r_0008e275310c8923881","at":1798687798.861}]');
INSERT INTO "afterword_event" VALUES('r_0008e275310c8923881',1798687798867,1,'[{"type":"run.started","attempt":1,"message":null,"session":"open","run":"r_0008e275310c8923881","at":1798687798.872}]');
INSERT INTO "afterword_event" VALUES('r_0008e275310c8923881',1798687798876,0,'[{"type":"question","question":"q1","prompt":"Go on?","choices":null,"details":null,"session":"open","run":"r_0008e275310c8923881","at":1798687798.876}]');
INSERT INTO "afterword_event" VALUES('r_000f080ec9d492cd615',1798687798905,0,'[{"type":"run.accepted","agent":"durable","input":[["order","desk"],"Ordered. ",["ask","Deliver it?",{"timeout":3153600000}],["incoming"]],"parent":null,"message":"Got it. Working on it…","detach_at":1798687828.905,"deadline_at":1830223798.905,"author":"ada:季度","expected_at":null,"code":"accepted","session":"parked","run":"r_000f080ec9d492cd615","at":1798687798.905}]');
INSERT INTO "afterword_event" VALUES('r_000f080ec9d492cd615',1798687798913,1,'[{"type":"run.started","attempt":1,"message":null,"session":"parked","run":"r_000f080ec9d492cd615","at":1798687798.917},{"type":"tool.started","call":"c1","tool":"order","label":null,"writes":true,"session":"parked","run":"r_000f080ec9d492cd615","at":1798687798.917}]');
INSERT INTO "afterword_event" VALUES('r_000f080ec9d492cd615',1798687798921,0,'[{"type":"tool.ended","call":"c1","tool":"order","state":"ok","stale":false,"partial":false,"elapsed":0.004,"session":"parked","run":"r_000f080ec9d492cd615","at":1798687798.921}]');
INSERT INTO "afterword_event" VALUES('r_000f080ec9d492cd615',1798687798924,2,'[{"type":"draft.delta","session":"parked","run":"r_000f080ec9d492cd615","text":"Ordered. "}]');
INSERT INTO "afterword_event" VALUES('r_000f080ec9d492cd615',1798687798928,0,'[{"type":"question","question":"q1","prompt":"Deliver it?","choices":null,"details":null,"session":"parked","run":"r_000f080ec9d492cd615","at":1798687798.928}]');
INSERT INTO "afterword_event" VALUES('r_000f080ec9d492cd615',1798687799189,0,'[{"type":"message","input":"By noon.","session":"parked","run":"r_000f080ec9d492cd615","at":1798687799.189}]');
INSERT INTO "afterword_event" VALUES('r_000369d844069b94308',1798687799237,0,'[{"type":"run.accepted","agent":"play","input":[["load","notes"],"Queued."],"parent":"r_0002702a41b8ab72330","message":"On it.","detach_at":1798687829.237,"deadline_at":1830223799.237,"author":"ada:季度","expected_at":1798687799.252,"session":"q3","run":"r_000369d844069b94308","at":1798687799.237}]');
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
INSERT INTO "afterword_item" VALUES('r_0008e275310c8923881','request','','{"input":[["ask","Go on?",{"timeout":3153600000}]],"claims":{"sub":"ada:季度","iat":1798687798.858065,"exp":1798691398.8580651},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
INSERT INTO "afterword_item" VALUES('r_0008e275310c8923881','asked','q1','{"question":"q1","key":"d94baa31f08db921.1","prompt":"Go on?","choices":null,"details":null,"after":0,"state":"open","value":null}');
INSERT INTO "afterword_item" VALUES('r_000f080ec9d492cd615','request','','{"input":[["order","desk"],"Ordered. ",["ask","Deliver it?",{"timeout":3153600000}],["incoming"]],"claims":{"sub":"ada:季度","iat":1798687798.9032233,"exp":1798691398.9032235},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
INSERT INTO "afterword_item" VALUES('r_000f080ec9d492cd615','write','4df73d5c417bdf63335254422ed36281','{"key":"4df73d5c417bdf63335254422ed36281","tool":"order","call":"c1","json":"null","saved":false,"began_at":1798687798.917}');
INSERT INTO "afterword_item" VALUES('r_000f080ec9d492cd615','asked','q1','{"question":"q1","key":"7d124fc6e1c96f33.1","prompt":"Deliver it?","choices":null,"details":null,"after":1,"state":"open","value":null}');
INSERT INTO "afterword_item" VALUES('r_000f080ec9d492cd615','message','0','"By noon."');
INSERT INTO "afterword_item" VALUES('r_000369d844069b94308','request','','{"input":[["load","notes"],"Queued."],"claims":{"sub":"ada:季度","iat":1798687799.234876,"exp":1798691399.234876},"context":null,"messages":[],"options":null,"files":[],"page":{},"via":null}');
CREATE TABLE afterword_journal (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    number bigint NOT NULL,
    record bytea NOT NULL,
    PRIMARY KEY (run, number)
);
INSERT INTO "afterword_journal" VALUES('r_000f080ec9d492cd615',1,X'78012D8E3F4EC33014C6170E9213A0C6761277E2188CD5B3DF4B15EAC491ED16BA2018901013851BB4495B2AB8014315BA71825E858914B17DFAF4FDF93DAD26343F46991822C1400C134819C432CF0449A698C681CC32941B47DA3AF4CFEB6B5704F28B632430CF38265AC499C23CE59C272C118231429E3219371E0A5C3C34615ED37BB0D69CFB002E10361A8C59EAB839996DBF4AAE35A0C8ECFFC7BF5A0F33C2BB5D51695BD68602754D0525ED4E8DE8AFB1CE0B32E8EFDFC08DA72555C11F232D0921076259A239675AA6032185428C89AB54C96DB0A3D2627FD4CEC04CE970F9F2D8F650819676721286BA158C69BFA97BD0024CF7913B5B8EF29E57819E745B4735F571EC5A72CEBAFD860CD49EF0FBE2E6357C5EDDFE1CCEAAA931BFB79E8D2D');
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
INSERT INTO "afterword_run" VALUES('r_000ff2d18e5cb79aef3','0fe1e4ac6057b3f32c98891dfdd4cd3c',NULL,'a44ca32a383f61f547bc28e4484606a3',1,NULL,'play','','completed',NULL,1798687798.688,1798687798.703,NULL,NULL,NULL,706,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798687798.703,NULL,NULL,1798687798704,1.50001049041748046875e-02,'{"id":"r_000ff2d18e5cb79aef3","user":"0fe1e4ac6057b3f32c98891dfdd4cd3c","tenant":null,"conversation":"a44ca32a383f61f547bc28e4484606a3","session":"q3","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798687798.688,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":706,"place":null,"turn_ends_at":1798687828.693,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830223798.688,"detach_at":1798687828.688,"detached":null,"quiet_since":1798687798.703,"looked_at_by":null,"waited":0,"time_kept":31535999.994999886,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":706,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Long expired.","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798687798.693,"first_text_at":1798687798.703,"detached_at":null,"ended_at":1798687798.703,"inbox_position":1798687798704,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798687798.703},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":true,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_0008fdcb912655089bb','0fe1e4ac6057b3f32c98891dfdd4cd3c',NULL,'a44ca32a383f61f547bc28e4484606a3',2,'r_000ff2d18e5cb79aef3','play','','completed',NULL,1798687798.738,1798687798.759,NULL,NULL,NULL,941,0,0,'a44ca32a383f61f547bc28e4484606a38a581be8c2b84f32f99ef564',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798687798760,2.10001468658447265625e-02,'{"id":"r_0008fdcb912655089bb","user":"0fe1e4ac6057b3f32c98891dfdd4cd3c","tenant":null,"conversation":"a44ca32a383f61f547bc28e4484606a3","session":"q3","position":2,"parent":"r_000ff2d18e5cb79aef3","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798687798.738,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":"8a581be8c2b84f32f99ef564","digest":"90a5c1c2cfaa0c0e95ef9c3b","bytes":941,"place":null,"turn_ends_at":1798687828.744,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830223798.738,"detach_at":1798687828.738,"detached":null,"quiet_since":1798687798.759,"looked_at_by":null,"waited":0,"time_kept":31535999.993999958,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":941,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"收入 rose. 😀","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798687798.744,"first_text_at":1798687798.759,"detached_at":null,"ended_at":1798687798.759,"inbox_position":1798687798760,"seen":true,"seen_by":[],"feedback":null,"news":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_00055afd52337561e80','0fe1e4ac6057b3f32c98891dfdd4cd3c',NULL,'f0f5ca9192d995e3095457f36698a958',1,NULL,'play','','completed',NULL,1798687798.775,1798687798.798,NULL,NULL,NULL,1364,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798687798.798,NULL,NULL,1798687798799,2.30000019073486328125e-02,'{"id":"r_00055afd52337561e80","user":"0fe1e4ac6057b3f32c98891dfdd4cd3c","tenant":null,"conversation":"f0f5ca9192d995e3095457f36698a958","session":"tree","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798687798.775,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":1364,"place":null,"turn_ends_at":1798687828.782,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830223798.775,"detach_at":1798687828.775,"detached":null,"quiet_since":1798687798.798,"looked_at_by":null,"waited":0,"time_kept":31535999.99300003,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":1,"writes_confirmed":1,"longest_draft":0,"folded_bytes":1364,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"After.","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798687798.782,"first_text_at":1798687798.789,"detached_at":null,"ended_at":1798687798.798,"inbox_position":1798687798799,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798687798.798},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000ad650ef7a28565ba','0fe1e4ac6057b3f32c98891dfdd4cd3c',NULL,'f0f5ca9192d995e3095457f36698a958',2,'r_00055afd52337561e80','play','','completed',NULL,1798687798.805,1798687798.818,NULL,NULL,NULL,761,0,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798687798819,1.3000011444091796875e-02,'{"id":"r_000ad650ef7a28565ba","user":"0fe1e4ac6057b3f32c98891dfdd4cd3c","tenant":null,"conversation":"f0f5ca9192d995e3095457f36698a958","session":"tree","position":2,"parent":"r_00055afd52337561e80","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798687798.805,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":761,"place":null,"turn_ends_at":1798687828.808,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830223798.805,"detach_at":1798687828.805,"detached":null,"quiet_since":1798687798.8170002,"looked_at_by":null,"waited":0,"time_kept":31535999.99699998,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":761,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Discarded.","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798687798.808,"first_text_at":1798687798.8170002,"detached_at":null,"ended_at":1798687798.818,"inbox_position":1798687798819,"seen":true,"seen_by":[],"feedback":null,"news":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_0007cce2ea4038051f5','0fe1e4ac6057b3f32c98891dfdd4cd3c',NULL,'f0f5ca9192d995e3095457f36698a958',3,'r_00055afd52337561e80','play','','completed',NULL,1798687798.827,1798687798.837,NULL,NULL,NULL,746,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798687798.837,NULL,NULL,1798687798838,9.9999904632568359375e-03,'{"id":"r_0007cce2ea4038051f5","user":"0fe1e4ac6057b3f32c98891dfdd4cd3c","tenant":null,"conversation":"f0f5ca9192d995e3095457f36698a958","session":"tree","position":3,"parent":"r_00055afd52337561e80","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798687798.827,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":746,"place":null,"turn_ends_at":1798687828.834,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830223798.827,"detach_at":1798687828.827,"detached":null,"quiet_since":1798687798.837,"looked_at_by":null,"waited":0,"time_kept":31535999.992999792,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":746,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Kept.","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798687798.834,"first_text_at":1798687798.837,"detached_at":null,"ended_at":1798687798.837,"inbox_position":1798687798838,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798687798.837},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_0002702a41b8ab72330','0fe1e4ac6057b3f32c98891dfdd4cd3c',NULL,'a44ca32a383f61f547bc28e4484606a3',3,'r_0008fdcb912655089bb','play','','failed','agent_error',1798687798.843,1798687798.853,NULL,NULL,NULL,790,1,0,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1798687798.853,NULL,NULL,1798687798854,NULL,'{"id":"r_0002702a41b8ab72330","user":"0fe1e4ac6057b3f32c98891dfdd4cd3c","tenant":null,"conversation":"a44ca32a383f61f547bc28e4484606a3","session":"q3","position":3,"parent":"r_0008fdcb912655089bb","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798687798.843,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":790,"place":null,"turn_ends_at":1798687828.849,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830223798.843,"detach_at":1798687828.843,"detached":null,"quiet_since":1798687798.853,"looked_at_by":null,"waited":0,"time_kept":31535999.993999958,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":790,"unfolded_bytes":0,"outcome":"failed","cause":"agent_error","canceled_by":null,"error":null,"exception":{"type":"RuntimeError","message":"failed"},"incomplete":false,"summary":"Cut short","usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798687798.849,"first_text_at":1798687798.853,"detached_at":null,"ended_at":1798687798.853,"inbox_position":1798687798854,"seen":false,"seen_by":[],"feedback":null,"news":{"result":1798687798.853},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_0008e275310c8923881','0fe1e4ac6057b3f32c98891dfdd4cd3c',NULL,'7293e8a8d199e14bacbc6ac1453016f8',1,NULL,'play','','waiting',NULL,1798687798.861,NULL,NULL,NULL,NULL,247,0,0,NULL,'7293e8a8d199e14bacbc6ac1453016f8',1798687798.861,1798687799.195,NULL,0,NULL,4.95228779887599945049e+09,NULL,1798687798.876,1798687798.876,NULL,NULL,NULL,'{"id":"r_0008e275310c8923881","user":"0fe1e4ac6057b3f32c98891dfdd4cd3c","tenant":null,"conversation":"7293e8a8d199e14bacbc6ac1453016f8","session":"open","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798687798.861,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":247,"place":null,"turn_ends_at":1798687828.867,"ready_at":1798687799.195,"lease":null,"attempt":1,"starts_used":0,"orphaned_at":1798687799.195,"watched":false,"deadline_at":1830223798.87,"detach_at":1798687828.861,"detached":null,"quiet_since":1798687798.8730001,"looked_at_by":null,"waited":0,"time_kept":31535999.993999958,"time_given_back":0.008999824523925781,"question":{"question":"q1","prompt":"Go on?","choices":[],"by_link":false,"asked_at":1798687798.876,"closes_at":4952287798.875999},"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":1167,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798687798.867,"first_text_at":null,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"news":{"question":1798687798.876},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000f080ec9d492cd615','0fe1e4ac6057b3f32c98891dfdd4cd3c',NULL,'6a11cb041ec3301c275b3c6705fbfc64',1,NULL,'durable','','waiting',NULL,1798687798.905,NULL,NULL,NULL,NULL,342,0,0,NULL,'6a11cb041ec3301c275b3c6705fbfc64',1798687798.905,NULL,NULL,0,NULL,4.95228779892799949625e+09,NULL,1798687798.928,1798687798.928,NULL,NULL,NULL,'{"id":"r_000f080ec9d492cd615","user":"0fe1e4ac6057b3f32c98891dfdd4cd3c","tenant":null,"conversation":"6a11cb041ec3301c275b3c6705fbfc64","session":"parked","position":1,"parent":null,"agent":"durable","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","durable":true,"steerable":true,"on_end":true},"created_at":1798687798.905,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":342,"place":null,"turn_ends_at":1798687828.913,"ready_at":null,"lease":null,"attempt":1,"starts_used":0,"orphaned_at":null,"watched":false,"deadline_at":1830223798.909,"detach_at":1798687828.905,"detached":null,"quiet_since":1798687798.9250002,"looked_at_by":null,"waited":0,"time_kept":31535999.980999947,"time_given_back":0.003999948501586914,"question":{"question":"q1","prompt":"Deliver it?","choices":[],"by_link":false,"asked_at":1798687798.928,"closes_at":4952287798.9279995},"answers":{},"messages":{"780b6715c36b42a239ef0e13":"bc8f9a6ea98120fc9b7aa762"},"senders":{},"guests":[],"message_bytes":10,"messages_read":0,"calls":{},"writes_begun":1,"writes_confirmed":1,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":2373,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":1798687798.913,"first_text_at":1798687798.9250002,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"news":{"question":1798687798.928},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000369d844069b94308','0fe1e4ac6057b3f32c98891dfdd4cd3c',NULL,'a44ca32a383f61f547bc28e4484606a3',4,'r_0002702a41b8ab72330','play','','queued',NULL,1798687799.237,NULL,NULL,NULL,NULL,220,0,0,NULL,'a44ca32a383f61f547bc28e4484606a3',1798687799.237,1798687799.237,NULL,0,NULL,1798687829.237,NULL,NULL,NULL,NULL,NULL,NULL,'{"id":"r_000369d844069b94308","user":"0fe1e4ac6057b3f32c98891dfdd4cd3c","tenant":null,"conversation":"a44ca32a383f61f547bc28e4484606a3","session":"q3","position":4,"parent":"r_0002702a41b8ab72330","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798687799.237,"locale":null,"traceparent":null,"schedule":null,"notice":null,"key":null,"digest":null,"bytes":220,"place":"turn","turn_ends_at":null,"ready_at":1798687799.237,"lease":null,"attempt":0,"starts_used":0,"orphaned_at":null,"watched":false,"deadline_at":1830223799.237,"detach_at":1798687829.237,"detached":null,"quiet_since":1798687799.237,"looked_at_by":null,"waited":0,"time_kept":null,"time_given_back":0,"question":null,"answers":{},"messages":{},"senders":{},"guests":[],"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":497,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"model":"","spent":{},"estimated":0,"pauses":[],"outages":[],"call_exceptions":{},"started_at":null,"first_text_at":null,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"seen_by":[],"feedback":null,"news":{},"reply_to":{},"slack_answerers":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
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
INSERT INTO "afterword_setting" VALUES('id','0829036a7c7d1c70');
INSERT INTO "afterword_setting" VALUES('secret','c8b4664b676e9ed7f1989a52b0312ffbff196bb25402b0da6fa08101eccf1779');
INSERT INTO "afterword_setting" VALUES('partitions','16');
INSERT INTO "afterword_setting" VALUES('redis','6b3da731d066adef');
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
INSERT INTO "afterword_state" VALUES('a44ca32a383f61f547bc28e4484606a3','645dd68dfe8e55b5bc364f7a',2,12,'{"n":1}');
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
INSERT INTO "afterword_usage" VALUES('0fe1e4ac6057b3f32c98891dfdd4cd3c','2026-12-31','play','',NULL,6,0,0,0,34);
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
INSERT INTO "afterword_user" VALUES('0fe1e4ac6057b3f32c98891dfdd4cd3c','ada:季度',NULL,'ada:季度',NULL,NULL,NULL,'{"key":"0fe1e4ac6057b3f32c98891dfdd4cd3c","name":"ada:季度","revoked_at":null,"erased_at":null,"erasing":false,"unended":3,"bytes":6129,"files":0,"file_bytes":0,"submits":10,"submits_since":1798687798.688,"unread":4,"inbox_version":1798687798854,"inbox_last":"r_0002702a41b8ab72330","questions_version":1798687798928,"contacts":{"email":"ada@example.com"},"contacts_at":1798687798.66,"slack_member":null,"preferences":{"when":"unseen","milestones":false,"content":"summary","locale":"zh","timezone":"Asia/Shanghai"},"devices":{},"unsubscribes":0,"unsubscribed":{},"link_key":"-TtrM7dQzqhhWu9kWGGnMA","digest_ends_at":null}');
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
