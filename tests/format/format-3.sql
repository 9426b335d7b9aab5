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
    session text NOT NULL,
    updated_at float8 NOT NULL,
    version bigint NOT NULL,
    words text NOT NULL,
    record text NOT NULL,
    PRIMARY KEY (id)
);
INSERT INTO "afterword_conversation" VALUES('1c17811c099b26ac6a95bd8ae290914d','35b8f7e5d53544b2c4b8628448fa88c5','q3',1798612490.774,1798612490774,'play','{"id":"1c17811c099b26ac6a95bd8ae290914d","user":"35b8f7e5d53544b2c4b8628448fa88c5","session":"q3","title":"play","updated_at":1798612490.774,"version":1798612490774,"positions":4,"head":"r_000a29485c832129982"}');
INSERT INTO "afterword_conversation" VALUES('27928b0990494c056c108839b8c6c973','35b8f7e5d53544b2c4b8628448fa88c5','tree',1798612490.326,1798612490339,'play','{"id":"27928b0990494c056c108839b8c6c973","user":"35b8f7e5d53544b2c4b8628448fa88c5","session":"tree","title":"play","updated_at":1798612490.326,"version":1798612490339,"positions":3,"head":"r_00027f5c448efd2bf46"}');
INSERT INTO "afterword_conversation" VALUES('f3540ca5253bf45c7e2c00084f8f0931','35b8f7e5d53544b2c4b8628448fa88c5','open',1798612490.374,1798612490714,'play','{"id":"f3540ca5253bf45c7e2c00084f8f0931","user":"35b8f7e5d53544b2c4b8628448fa88c5","session":"open","title":"play","updated_at":1798612490.374,"version":1798612490714,"positions":1,"head":"r_0003859d486daf1cd16"}');
INSERT INTO "afterword_conversation" VALUES('1985e50578460df7fc124b7312b57e40','35b8f7e5d53544b2c4b8628448fa88c5','parked',1798612490.412,1798612490702,'durable','{"id":"1985e50578460df7fc124b7312b57e40","user":"35b8f7e5d53544b2c4b8628448fa88c5","session":"parked","title":"durable","updated_at":1798612490.412,"version":1798612490702,"positions":1,"head":"r_00083deb4bede97b36c"}');
CREATE TABLE afterword_count (
    hour bigint NOT NULL,
    name text NOT NULL,
    count bigint NOT NULL,
    PRIMARY KEY (hour, name)
);
INSERT INTO "afterword_count" VALUES(499614,'ended:completed',5);
INSERT INTO "afterword_count" VALUES(499614,'first_text:35',1);
INSERT INTO "afterword_count" VALUES(499614,'first_text:39',1);
INSERT INTO "afterword_count" VALUES(499614,'tool:25:order',1);
INSERT INTO "afterword_count" VALUES(499614,'first_text:31',1);
INSERT INTO "afterword_count" VALUES(499614,'first_text:27',2);
INSERT INTO "afterword_count" VALUES(499614,'ended:failed',1);
INSERT INTO "afterword_count" VALUES(499614,'first_text:26',1);
INSERT INTO "afterword_count" VALUES(499614,'tool:19:order',1);
CREATE TABLE afterword_delivery (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    name text NOT NULL,
    user_key text NOT NULL,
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
INSERT INTO "afterword_draft" VALUES('r_000716419a64ccc552d',NULL,'long expired.
long expired.','{"run":{"id":"r_000716419a64ccc552d","session":"q3","agent":"play","parent":null,"input":["Long expired."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":0,"detached":false,"message":null,"text":"","parts":[],"format":"markdown","partial":false,"preview":null,"summary":"Long expired.","progress":null,"milestones":[],"data":{},"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":true,"deliveries":[],"created_at":1798612490.122,"detach_at":1798612520.122,"deadline_at":1830148490.122,"expected_at":null,"ended_at":1798612490.153},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_00058d98d04eec334db',1798612490.239,'milestone
fetched
data
rows
save
notes
收入 **rose**. 😀
收入 **rose**. 😀','{"run":{"id":"r_00058d98d04eec334db","session":"q3","agent":"play","parent":"r_000716419a64ccc552d","input":[["milestone","Fetched"],["data","rows",[1.5]],["save","notes",{"n":1}],"收入 **rose**. 😀"],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"data","name":"rows"},{"type":"text","text":"收入 **rose**. 😀"}],"format":"markdown","partial":false,"preview":null,"summary":"收入 rose. 😀","progress":null,"milestones":[{"message":"Fetched","at":1798612490.213}],"data":{"rows":[1.5]},"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798612490.196,"detach_at":1798612520.196,"deadline_at":1830148490.196,"expected_at":null,"ended_at":1798612490.239},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_000b4c1ed8915731249',1798612490.288,'reason
hm.
before. 
order
chair
source
https://a.example
after.
before. after.','{"run":{"id":"r_000b4c1ed8915731249","session":"tree","agent":"play","parent":null,"input":[["reason","Hm."],"Before. ",["order","chair"],["source","https://a.example"],"After."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"reasoning","text":"Hm."},{"type":"text","text":"Before. "},{"type":"tool","call":"c1"},{"type":"source","url":"https://a.example","title":null},{"type":"text","text":"After."}],"format":"markdown","partial":false,"preview":null,"summary":"After.","progress":null,"milestones":[],"data":{},"metadata":{},"tools":[{"call":"c1","tool":"order","label":null,"state":"ok","stale":false,"partial":false,"fraction":null,"message":null,"elapsed":0.007,"input":null,"output":null,"parent":null,"fallback":false}],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798612490.258,"detach_at":1798612520.258,"deadline_at":1830148490.258,"expected_at":null,"ended_at":1798612490.288},"calls":[{"call":"c1","tool":"order","label":null,"state":"ok","stale":false,"partial":false,"fraction":null,"message":null,"elapsed":0.007,"input":null,"output":null,"parent":null,"fallback":false,"began_at":1798612490.276}]}');
INSERT INTO "afterword_draft" VALUES('r_000488bd74c1b5b7b6f',1798612490.317,'discarded.
discarded.','{"run":{"id":"r_000488bd74c1b5b7b6f","session":"tree","agent":"play","parent":"r_000b4c1ed8915731249","input":["Discarded."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Discarded."}],"format":"markdown","partial":false,"preview":null,"summary":"Discarded.","progress":null,"milestones":[],"data":{},"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798612490.304,"detach_at":1798612520.304,"deadline_at":1830148490.304,"expected_at":null,"ended_at":1798612490.317},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_00027f5c448efd2bf46',1798612490.339,'kept.
kept.','{"run":{"id":"r_00027f5c448efd2bf46","session":"tree","agent":"play","parent":"r_000b4c1ed8915731249","input":["Kept."],"files":[],"message_id":null,"state":"completed","cause":null,"error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Kept."}],"format":"markdown","partial":false,"preview":null,"summary":"Kept.","progress":null,"milestones":[],"data":{},"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798612490.326,"detach_at":1798612520.326,"deadline_at":1830148490.326,"expected_at":null,"ended_at":1798612490.339},"calls":[]}');
INSERT INTO "afterword_draft" VALUES('r_00025b72d2690ced051',1798612490.363,'cut short
raise
failed
cut short','{"run":{"id":"r_00025b72d2690ced051","session":"q3","agent":"play","parent":"r_00058d98d04eec334db","input":["Cut short",["raise","failed"]],"files":[],"message_id":null,"state":"failed","cause":"agent_error","error":null,"canceled_by":null,"attempt":1,"detached":false,"message":"On it.","text":"","parts":[{"type":"text","text":"Cut short"}],"format":"markdown","partial":true,"preview":null,"summary":"Cut short","progress":null,"milestones":[],"data":{},"metadata":{},"tools":[],"question":null,"forwarded":0,"feedback":null,"seen":false,"expired":false,"deliveries":[],"created_at":1798612490.35,"detach_at":1798612520.35,"deadline_at":1830148490.35,"expected_at":1798612490.38,"ended_at":1798612490.363},"calls":[]}');
CREATE TABLE afterword_event (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    version bigint NOT NULL,
    batch bigint NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (run, version, batch)
);
INSERT INTO "afterword_event" VALUES('r_0003859d486daf1cd16',1798612490374,0,'[{"type":"run.accepted","agent":"play","input":[["ask","Go on?",{"timeout":3153600000}]],"parent":null,"message":"On it.","detach_at":1798612520.374,"deadline_at":1830148490.374,"expected_at":1798612490.4040003,"session":"open","run":"r_0003859d486daf1cd16","at":1798612490.374}]');
INSERT INTO "afterword_event" VALUES('r_0003859d486daf1cd16',1798612490381,1,'[{"type":"run.started","attempt":1,"message":null,"session":"open","run":"r_0003859d486daf1cd16","at":1798612490.383}]');
INSERT INTO "afterword_event" VALUES('r_0003859d486daf1cd16',1798612490386,0,'[{"type":"question","question":"q1","prompt":"Go on?","choices":null,"details":null,"session":"open","run":"r_0003859d486daf1cd16","at":1798612490.386}]');
INSERT INTO "afterword_event" VALUES('r_00083deb4bede97b36c',1798612490412,0,'[{"type":"run.accepted","agent":"durable","input":[["order","desk"],"Ordered. ",["ask","Deliver it?",{"timeout":3153600000}],["incoming"]],"parent":null,"message":"Got it. Working on it…","detach_at":1798612520.412,"deadline_at":1830148490.412,"expected_at":null,"code":"accepted","session":"parked","run":"r_00083deb4bede97b36c","at":1798612490.412}]');
INSERT INTO "afterword_event" VALUES('r_00083deb4bede97b36c',1798612490416,1,'[{"type":"run.started","attempt":1,"message":null,"session":"parked","run":"r_00083deb4bede97b36c","at":1798612490.419},{"type":"tool.started","call":"c1","tool":"order","label":null,"writes":true,"session":"parked","run":"r_00083deb4bede97b36c","at":1798612490.419}]');
INSERT INTO "afterword_event" VALUES('r_00083deb4bede97b36c',1798612490423,0,'[{"type":"tool.ended","call":"c1","tool":"order","state":"ok","stale":false,"partial":false,"elapsed":0.004,"session":"parked","run":"r_00083deb4bede97b36c","at":1798612490.423}]');
INSERT INTO "afterword_event" VALUES('r_00083deb4bede97b36c',1798612490425,2,'[{"type":"draft.delta","session":"parked","run":"r_00083deb4bede97b36c","text":"Ordered. "}]');
INSERT INTO "afterword_event" VALUES('r_00083deb4bede97b36c',1798612490429,0,'[{"type":"question","question":"q1","prompt":"Deliver it?","choices":null,"details":null,"session":"parked","run":"r_00083deb4bede97b36c","at":1798612490.429}]');
INSERT INTO "afterword_event" VALUES('r_00083deb4bede97b36c',1798612490702,0,'[{"type":"message","input":"By noon.","session":"parked","run":"r_00083deb4bede97b36c","at":1798612490.702}]');
INSERT INTO "afterword_event" VALUES('r_000a29485c832129982',1798612490774,0,'[{"type":"run.accepted","agent":"play","input":[["load","notes"],"Queued."],"parent":"r_00025b72d2690ced051","message":"On it.","detach_at":1798612520.774,"deadline_at":1830148490.774,"expected_at":1798612490.8040001,"session":"q3","run":"r_000a29485c832129982","at":1798612490.774}]');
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
CREATE TABLE afterword_item (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    kind text NOT NULL,
    name text NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (run, kind, name)
);
INSERT INTO "afterword_item" VALUES('r_0003859d486daf1cd16','request','','{"input":[["ask","Go on?",{"timeout":3153600000}]],"claims":{"sub":"ada:季度","iat":1798612490.3691783,"exp":1798616090.3691783},"context":null,"messages":[],"options":null,"files":[]}');
INSERT INTO "afterword_item" VALUES('r_0003859d486daf1cd16','asked','q1','{"question":"q1","key":"d94baa31f08db921.1","prompt":"Go on?","choices":null,"details":null,"after":0,"state":"open","value":null}');
INSERT INTO "afterword_item" VALUES('r_00083deb4bede97b36c','request','','{"input":[["order","desk"],"Ordered. ",["ask","Deliver it?",{"timeout":3153600000}],["incoming"]],"claims":{"sub":"ada:季度","iat":1798612490.410415,"exp":1798616090.410415},"context":null,"messages":[],"options":null,"files":[]}');
INSERT INTO "afterword_item" VALUES('r_00083deb4bede97b36c','write','7c87669764e4390465455680809ca70e','{"key":"7c87669764e4390465455680809ca70e","tool":"order","call":"c1","json":"null","saved":false,"began_at":1798612490.419}');
INSERT INTO "afterword_item" VALUES('r_00083deb4bede97b36c','asked','q1','{"question":"q1","key":"7d124fc6e1c96f33.1","prompt":"Deliver it?","choices":null,"details":null,"after":1,"state":"open","value":null}');
INSERT INTO "afterword_item" VALUES('r_00083deb4bede97b36c','message','0','"By noon."');
INSERT INTO "afterword_item" VALUES('r_000a29485c832129982','request','','{"input":[["load","notes"],"Queued."],"claims":{"sub":"ada:季度","iat":1798612490.7720025,"exp":1798616090.7720025},"context":null,"messages":[],"options":null,"files":[]}');
CREATE TABLE afterword_journal (
    run text NOT NULL REFERENCES afterword_run (id) ON DELETE CASCADE,
    number bigint NOT NULL,
    record bytea NOT NULL,
    PRIMARY KEY (run, number)
);
INSERT INTO "afterword_journal" VALUES('r_00083deb4bede97b36c',1,X'78012D8E414EC3301045371CA4274069E2D8CE8A63B0AC269E4915EAC491ED16BA41B04042AC28DCA04DDA52C10D5854A13B4ED0ABB0C245EC465FF3FE7F4FAB09CD8F03C13224885896028F61280BC148C679AC309242A0DC5852C6A27B5E5FDBD2935B044449C179263823966411E3294B532E2319650A4444AD8312170FAD9F37F4EE8DD1E7CE83F584AD02AD976AD89EC22EB492ED34E4A4F7FFE55F9D8319E1DDAEAC95A91A4D9EFAB6868A762762F047AC8B9234BAFB37B0E36945B577C78192845000C5225549122BC92326598E38A424E7B9DC7A33AA0C86A16E067A4A87CB97C72E48795A9AC9E9D0D4AF604CFB4D13444BD0FD47614D352A826F0E6AD26F2D3514DEB1EFC85A63F71BD2D038C2EF8B9B57FF7975FB7338ABA75AFF02066B8C8D');
CREATE TABLE afterword_process (
    id text NOT NULL,
    seen_at float8 NOT NULL,
    alive_until float8 NOT NULL,
    status text NOT NULL,
    PRIMARY KEY (id)
);
CREATE TABLE afterword_run (
    id text NOT NULL,
    user_key text NOT NULL,
    conversation text REFERENCES afterword_conversation (id),
    position bigint NOT NULL,
    parent text,
    agent text NOT NULL,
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
INSERT INTO "afterword_run" VALUES('r_000716419a64ccc552d','35b8f7e5d53544b2c4b8628448fa88c5','1c17811c099b26ac6a95bd8ae290914d',1,NULL,'play','completed',NULL,1798612490.122,1798612490.153,NULL,NULL,NULL,641,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798612490.153,NULL,NULL,1798612490154,3.10001373291015625e-02,'{"id":"r_000716419a64ccc552d","user":"35b8f7e5d53544b2c4b8628448fa88c5","conversation":"1c17811c099b26ac6a95bd8ae290914d","session":"q3","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798612490.122,"locale":null,"traceparent":null,"key":null,"digest":null,"bytes":641,"place":null,"turn_ends_at":1798612520.134,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830148490.122,"detach_at":1798612520.122,"detached":null,"quiet_since":1798612490.1499999,"waited":0,"time_kept":31535999.987999916,"time_given_back":0,"question":null,"answers":{},"messages":{},"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":641,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Long expired.","usage":{},"pauses":[],"started_at":1798612490.134,"first_text_at":1798612490.1499999,"detached_at":null,"ended_at":1798612490.153,"inbox_position":1798612490154,"seen":false,"feedback":null,"notices":{"result":1798612490.153},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":true,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_00058d98d04eec334db','35b8f7e5d53544b2c4b8628448fa88c5','1c17811c099b26ac6a95bd8ae290914d',2,'r_000716419a64ccc552d','play','completed',NULL,1798612490.196,1798612490.239,NULL,NULL,NULL,877,0,0,'1c17811c099b26ac6a95bd8ae290914d8a581be8c2b84f32f99ef564',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798612490240,4.29999828338623046875e-02,'{"id":"r_00058d98d04eec334db","user":"35b8f7e5d53544b2c4b8628448fa88c5","conversation":"1c17811c099b26ac6a95bd8ae290914d","session":"q3","position":2,"parent":"r_000716419a64ccc552d","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798612490.196,"locale":null,"traceparent":null,"key":"8a581be8c2b84f32f99ef564","digest":"90a5c1c2cfaa0c0e95ef9c3b","bytes":877,"place":null,"turn_ends_at":1798612520.208,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830148490.196,"detach_at":1798612520.196,"detached":null,"quiet_since":1798612490.234,"waited":0,"time_kept":31535999.988000154,"time_given_back":0,"question":null,"answers":{},"messages":{},"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":877,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"收入 rose. 😀","usage":{},"pauses":[],"started_at":1798612490.208,"first_text_at":1798612490.234,"detached_at":null,"ended_at":1798612490.239,"inbox_position":1798612490240,"seen":true,"feedback":null,"notices":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000b4c1ed8915731249','35b8f7e5d53544b2c4b8628448fa88c5','27928b0990494c056c108839b8c6c973',1,NULL,'play','completed',NULL,1798612490.258,1798612490.288,NULL,NULL,NULL,1299,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798612490.288,NULL,NULL,1798612490289,3.0000209808349609375e-02,'{"id":"r_000b4c1ed8915731249","user":"35b8f7e5d53544b2c4b8628448fa88c5","conversation":"27928b0990494c056c108839b8c6c973","session":"tree","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798612490.258,"locale":null,"traceparent":null,"key":null,"digest":null,"bytes":1299,"place":null,"turn_ends_at":1798612520.267,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830148490.258,"detach_at":1798612520.258,"detached":null,"quiet_since":1798612490.2870002,"waited":0,"time_kept":31535999.990999937,"time_given_back":0,"question":null,"answers":{},"messages":{},"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":1,"writes_confirmed":1,"longest_draft":0,"folded_bytes":1299,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"After.","usage":{},"pauses":[],"started_at":1798612490.267,"first_text_at":1798612490.277,"detached_at":null,"ended_at":1798612490.288,"inbox_position":1798612490289,"seen":false,"feedback":null,"notices":{"result":1798612490.288},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000488bd74c1b5b7b6f','35b8f7e5d53544b2c4b8628448fa88c5','27928b0990494c056c108839b8c6c973',2,'r_000b4c1ed8915731249','play','completed',NULL,1798612490.304,1798612490.317,NULL,NULL,NULL,696,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798612490318,1.3000011444091796875e-02,'{"id":"r_000488bd74c1b5b7b6f","user":"35b8f7e5d53544b2c4b8628448fa88c5","conversation":"27928b0990494c056c108839b8c6c973","session":"tree","position":2,"parent":"r_000b4c1ed8915731249","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798612490.304,"locale":null,"traceparent":null,"key":null,"digest":null,"bytes":696,"place":null,"turn_ends_at":1798612520.309,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830148490.304,"detach_at":1798612520.304,"detached":null,"quiet_since":1798612490.317,"waited":0,"time_kept":31535999.994999886,"time_given_back":0,"question":null,"answers":{},"messages":{},"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":696,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Discarded.","usage":{},"pauses":[],"started_at":1798612490.309,"first_text_at":1798612490.317,"detached_at":null,"ended_at":1798612490.317,"inbox_position":1798612490318,"seen":true,"feedback":null,"notices":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_00027f5c448efd2bf46','35b8f7e5d53544b2c4b8628448fa88c5','27928b0990494c056c108839b8c6c973',3,'r_000b4c1ed8915731249','play','completed',NULL,1798612490.326,1798612490.339,NULL,NULL,NULL,681,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798612490.339,NULL,NULL,1798612490340,1.3000011444091796875e-02,'{"id":"r_00027f5c448efd2bf46","user":"35b8f7e5d53544b2c4b8628448fa88c5","conversation":"27928b0990494c056c108839b8c6c973","session":"tree","position":3,"parent":"r_000b4c1ed8915731249","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798612490.326,"locale":null,"traceparent":null,"key":null,"digest":null,"bytes":681,"place":null,"turn_ends_at":1798612520.334,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830148490.326,"detach_at":1798612520.326,"detached":null,"quiet_since":1798612490.339,"waited":0,"time_kept":31535999.991999865,"time_given_back":0,"question":null,"answers":{},"messages":{},"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":681,"unfolded_bytes":0,"outcome":"completed","cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":"Kept.","usage":{},"pauses":[],"started_at":1798612490.334,"first_text_at":1798612490.339,"detached_at":null,"ended_at":1798612490.339,"inbox_position":1798612490340,"seen":false,"feedback":null,"notices":{"result":1798612490.339},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_00025b72d2690ced051','35b8f7e5d53544b2c4b8628448fa88c5','1c17811c099b26ac6a95bd8ae290914d',3,'r_00058d98d04eec334db','play','failed','agent_error',1798612490.35,1798612490.363,NULL,NULL,NULL,721,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798612490.363,NULL,NULL,1798612490364,NULL,'{"id":"r_00025b72d2690ced051","user":"35b8f7e5d53544b2c4b8628448fa88c5","conversation":"1c17811c099b26ac6a95bd8ae290914d","session":"q3","position":3,"parent":"r_00058d98d04eec334db","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798612490.35,"locale":null,"traceparent":null,"key":null,"digest":null,"bytes":721,"place":null,"turn_ends_at":1798612520.356,"ready_at":null,"lease":null,"attempt":1,"starts_used":1,"orphaned_at":null,"watched":false,"deadline_at":1830148490.35,"detach_at":1798612520.35,"detached":null,"quiet_since":1798612490.361,"waited":0,"time_kept":31535999.993999958,"time_given_back":0,"question":null,"answers":{},"messages":{},"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":721,"unfolded_bytes":0,"outcome":"failed","cause":"agent_error","canceled_by":null,"error":null,"exception":{"type":"RuntimeError","message":"failed"},"incomplete":false,"summary":"Cut short","usage":{},"pauses":[],"started_at":1798612490.356,"first_text_at":1798612490.361,"detached_at":null,"ended_at":1798612490.363,"inbox_position":1798612490364,"seen":false,"feedback":null,"notices":{"result":1798612490.363},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":false,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_0003859d486daf1cd16','35b8f7e5d53544b2c4b8628448fa88c5','f3540ca5253bf45c7e2c00084f8f0931',1,NULL,'play','waiting',NULL,1798612490.374,NULL,NULL,NULL,NULL,227,0,0,NULL,'f3540ca5253bf45c7e2c00084f8f0931',1798612490.374,1798612490.714,NULL,NULL,4952212490.386,NULL,1798612490.386,1798612490.386,NULL,NULL,NULL,'{"id":"r_0003859d486daf1cd16","user":"35b8f7e5d53544b2c4b8628448fa88c5","conversation":"f3540ca5253bf45c7e2c00084f8f0931","session":"open","position":1,"parent":null,"agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798612490.374,"locale":null,"traceparent":null,"key":null,"digest":null,"bytes":227,"place":null,"turn_ends_at":1798612520.381,"ready_at":1798612490.714,"lease":null,"attempt":1,"starts_used":0,"orphaned_at":1798612490.714,"watched":false,"deadline_at":1830148490.379,"detach_at":1798612520.374,"detached":null,"quiet_since":1798612490.3830001,"waited":0,"time_kept":31535999.99300003,"time_given_back":0.004999876022338867,"question":{"question":"q1","prompt":"Go on?","choices":[],"by_link":false,"asked_at":1798612490.386,"closes_at":4952212490.386},"answers":{},"messages":{},"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":1149,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"pauses":[],"started_at":1798612490.381,"first_text_at":null,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"feedback":null,"notices":{"question":1798612490.386},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_00083deb4bede97b36c','35b8f7e5d53544b2c4b8628448fa88c5','1985e50578460df7fc124b7312b57e40',1,NULL,'durable','waiting',NULL,1798612490.412,NULL,NULL,NULL,NULL,319,0,0,NULL,'1985e50578460df7fc124b7312b57e40',1798612490.412,NULL,NULL,NULL,4952212490.429,NULL,1798612490.429,1798612490.429,NULL,NULL,NULL,'{"id":"r_00083deb4bede97b36c","user":"35b8f7e5d53544b2c4b8628448fa88c5","conversation":"1985e50578460df7fc124b7312b57e40","session":"parked","position":1,"parent":null,"agent":"durable","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","durable":true,"steerable":true,"on_end":true},"created_at":1798612490.412,"locale":null,"traceparent":null,"key":null,"digest":null,"bytes":319,"place":null,"turn_ends_at":1798612520.416,"ready_at":null,"lease":null,"attempt":1,"starts_used":0,"orphaned_at":null,"watched":false,"deadline_at":1830148490.416,"detach_at":1798612520.412,"detached":null,"quiet_since":1798612490.427,"waited":0,"time_kept":31535999.98699999,"time_given_back":0.003999948501586914,"question":{"question":"q1","prompt":"Deliver it?","choices":[],"by_link":false,"asked_at":1798612490.429,"closes_at":4952212490.429},"answers":{},"messages":{"0cc24d51bca70e1b73b1578a":"bc8f9a6ea98120fc9b7aa762"},"message_bytes":10,"messages_read":0,"calls":{},"writes_begun":1,"writes_confirmed":1,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":2355,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"pauses":[],"started_at":1798612490.416,"first_text_at":1798612490.427,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"feedback":null,"notices":{"question":1798612490.429},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
INSERT INTO "afterword_run" VALUES('r_000a29485c832129982','35b8f7e5d53544b2c4b8628448fa88c5','1c17811c099b26ac6a95bd8ae290914d',4,'r_00025b72d2690ced051','play','queued',NULL,1798612490.774,NULL,NULL,NULL,NULL,201,0,0,NULL,'1c17811c099b26ac6a95bd8ae290914d',1798612490.774,1798612490.774,NULL,NULL,1798612520.774,NULL,NULL,NULL,NULL,NULL,NULL,'{"id":"r_000a29485c832129982","user":"35b8f7e5d53544b2c4b8628448fa88c5","conversation":"1c17811c099b26ac6a95bd8ae290914d","session":"q3","position":4,"parent":"r_00025b72d2690ced051","agent":"play","terms":{"detach_after":30.0,"deadline":31536000.0,"reserve":3153600.0,"if_busy":"queue","ack":"On it.","on_end":true},"created_at":1798612490.774,"locale":null,"traceparent":null,"key":null,"digest":null,"bytes":201,"place":"turn","turn_ends_at":null,"ready_at":1798612490.774,"lease":null,"attempt":0,"starts_used":0,"orphaned_at":null,"watched":false,"deadline_at":1830148490.774,"detach_at":1798612520.774,"detached":null,"quiet_since":1798612490.774,"waited":0,"time_kept":null,"time_given_back":0,"question":null,"answers":{},"messages":{},"message_bytes":0,"messages_read":0,"calls":{},"writes_begun":0,"writes_confirmed":0,"longest_draft":0,"folded_bytes":0,"unfolded_bytes":483,"outcome":null,"cause":null,"canceled_by":null,"error":null,"exception":null,"incomplete":false,"summary":null,"usage":{},"pauses":[],"started_at":null,"first_text_at":null,"detached_at":null,"ended_at":null,"inbox_position":null,"seen":false,"feedback":null,"notices":{},"milestone_told_at":null,"deliveries":{},"messages_made":0,"webhooks_made":0,"hooks":{},"hook_tokens":{},"keeps_items":true,"expired":false,"erased":false}');
CREATE TABLE afterword_setting (
    name text NOT NULL,
    value text NOT NULL,
    PRIMARY KEY (name)
);
INSERT INTO "afterword_setting" VALUES('format','3');
INSERT INTO "afterword_setting" VALUES('id','b4f51fd5943e1478');
INSERT INTO "afterword_setting" VALUES('secret','5e1fa090e439191c38ba7e0b624a64d971e9f1ba5a0f72fba1de7f01883bc7b2');
INSERT INTO "afterword_setting" VALUES('partitions','16');
INSERT INTO "afterword_setting" VALUES('redis','5437d5e8cbe88001');
INSERT INTO "afterword_setting" VALUES('upgrade:nothing_old','seen');
INSERT INTO "afterword_setting" VALUES('agent:play','{"name":"play","ack":"On it.","budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":null,"durable":false,"steerable":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:tiers','{"name":"tiers","ack":null,"budget":{"reassure_after":0.4,"detach_after":1.0,"deadline":60.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":null,"durable":false,"steerable":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:short','{"name":"short","ack":null,"budget":{"reassure_after":0.4,"detach_after":1.0,"deadline":3.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":null,"durable":false,"steerable":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:foreground','{"name":"foreground","ack":null,"budget":{"reassure_after":15.0,"detach_after":null,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":null,"durable":false,"steerable":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:attached','{"name":"attached","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"cancel","if_busy":"queue","attempts":null,"durable":false,"steerable":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:once','{"name":"once","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":1,"durable":false,"steerable":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:reject','{"name":"reject","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"reject","attempts":null,"durable":false,"steerable":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:interrupt','{"name":"interrupt","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"interrupt","attempts":null,"durable":false,"steerable":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:steerable','{"name":"steerable","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":null,"durable":false,"steerable":true,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:durable','{"name":"durable","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":null,"durable":true,"steerable":true,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:parallel','{"name":"parallel","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"parallel","attempts":null,"durable":false,"steerable":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:echo','{"name":"echo","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":null,"durable":false,"steerable":false,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('agent:listener','{"name":"listener","ack":null,"budget":{"reassure_after":15.0,"detach_after":30.0,"deadline":330.0,"reserve":null},"on_disconnect":"continue","if_busy":"queue","attempts":null,"durable":false,"steerable":true,"has_on_end":true,"examples":[]}');
INSERT INTO "afterword_setting" VALUES('tool:order','15');
INSERT INTO "afterword_setting" VALUES('tool:look_for','3');
INSERT INTO "afterword_setting" VALUES('timeouts','{"tools":{},"agents":{"play":{"reassure_after":null,"deadline":31536000.0},"durable":{"reassure_after":null,"deadline":31536000.0}}}');
CREATE TABLE afterword_state (
    conversation text NOT NULL REFERENCES afterword_conversation (id) ON DELETE CASCADE,
    digest text NOT NULL,
    bytes bigint NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (conversation, digest)
);
INSERT INTO "afterword_state" VALUES('1c17811c099b26ac6a95bd8ae290914d','645dd68dfe8e55b5bc364f7a',12,'{"n":1}');
CREATE TABLE afterword_user (
    key text NOT NULL,
    name text,
    revoked_at float8,
    erasing_since float8,
    record text NOT NULL,
    PRIMARY KEY (key)
);
INSERT INTO "afterword_user" VALUES('35b8f7e5d53544b2c4b8628448fa88c5','ada:季度',NULL,NULL,'{"key":"35b8f7e5d53544b2c4b8628448fa88c5","name":"ada:季度","revoked_at":null,"erased_at":null,"erasing":false,"unended":3,"bytes":5674,"files":0,"file_bytes":0,"submits":10,"submits_since":1798612490.122,"unread":4,"inbox_version":1798612490364,"inbox_last":"r_00025b72d2690ced051","questions_version":1798612490429,"contacts":{"email":"ada@example.com"},"contacts_at":1798612490.102,"preferences":{"when":"unseen","milestones":false,"content":"summary","locale":"zh","timezone":"Asia/Shanghai"},"devices":{},"unsubscribes":0,"unsubscribed":{},"link_key":"2UlhrGGx3RtToiFUm2RNUw","digest_ends_at":null}');
CREATE INDEX afterword_user_revoked ON afterword_user (revoked_at) WHERE revoked_at IS NOT NULL;
CREATE INDEX afterword_user_erasing ON afterword_user (erasing_since) WHERE erasing_since IS NOT NULL;
CREATE INDEX afterword_conversation_listed ON afterword_conversation (user_key, updated_at, id);
CREATE INDEX afterword_conversation_used ON afterword_conversation (updated_at);
CREATE INDEX afterword_conversation_changed ON afterword_conversation (version);
CREATE UNIQUE INDEX afterword_run_position ON afterword_run (conversation, position);
CREATE UNIQUE INDEX afterword_run_key ON afterword_run (submit_key) WHERE submit_key IS NOT NULL;
CREATE INDEX afterword_run_created ON afterword_run (created_at);
CREATE INDEX afterword_run_of_user ON afterword_run (user_key, created_at);
CREATE INDEX afterword_run_ended ON afterword_run (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX afterword_run_unended ON afterword_run (unended_in) WHERE unended_in IS NOT NULL;
CREATE INDEX afterword_run_live ON afterword_run (unended_since) WHERE unended_since IS NOT NULL;
CREATE INDEX afterword_run_queue ON afterword_run (agent, ready_at) WHERE ready_at IS NOT NULL;
CREATE INDEX afterword_run_leased ON afterword_run (process) WHERE process IS NOT NULL;
CREATE INDEX afterword_run_timers ON afterword_run (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX afterword_run_hooks ON afterword_run (agent, hook_at) WHERE hook_at IS NOT NULL;
CREATE INDEX afterword_run_notices ON afterword_run (notice_at) WHERE notice_at IS NOT NULL;
CREATE INDEX afterword_run_questions ON afterword_run (user_key, asked_at) WHERE asked_at IS NOT NULL;
CREATE INDEX afterword_run_watched ON afterword_run (cancel_after) WHERE cancel_after IS NOT NULL;
CREATE INDEX afterword_run_inbox ON afterword_run (user_key, inbox_position) WHERE inbox_position IS NOT NULL;
CREATE INDEX afterword_run_durations ON afterword_run (agent, ended_at) WHERE duration IS NOT NULL;
CREATE INDEX afterword_draft_whole ON afterword_draft (whole_since) WHERE whole_since IS NOT NULL;
CREATE INDEX afterword_delivery_queue ON afterword_delivery (queue, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX afterword_delivery_pending ON afterword_delivery (user_key) WHERE due_at IS NOT NULL;
CREATE INDEX afterword_delivery_listed ON afterword_delivery (state, changed_at);
CREATE INDEX afterword_cached_age ON afterword_cached (stored_at);
CREATE INDEX afterword_file_unused ON afterword_file (unused_since) WHERE unused_since IS NOT NULL;
CREATE INDEX afterword_attachment_of_file ON afterword_attachment (user_key, file);
CREATE INDEX afterword_garbage_due ON afterword_garbage (due_at);
CREATE VIEW afterword_report AS
SELECT r.id, CAST(NULL AS text) AS tenant, u.name AS user_id, c.session, r.agent, r.state, r.cause, r.created_at,
    r.ended_at, r.input_tokens, r.output_tokens, r.rating
FROM afterword_run r
JOIN afterword_conversation c ON c.id = r.conversation
JOIN afterword_user u ON u.key = r.user_key;
COMMIT;
