-- A dump of format 2 of the schema, with the state in export-1.jsonl and two calls.
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA toolcrib;
CREATE FUNCTION toolcrib.acquire(of_plugin text, caller bigint, held bigint, wanted bytea[], lease_millis bigint, expiry bigint, ahead bytea, OUT plugin_size bigint, OUT scope_id bigint, OUT scope_bytes bigint, OUT found_keys bytea[], OUT found_values bytea[]) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    lock_name bytea; own_ticket bigint; rivals bytea[]; used bigint;
BEGIN
    -- Tickets become visible in the order in which they were drawn.
    PERFORM pg_advisory_xact_lock(hashtext('toolcrib.locks'), hashtext(of_plugin));
    FOREACH lock_name IN ARRAY wanted LOOP
        INSERT INTO toolcrib.locks (holder, plugin, name, expires) VALUES (caller, of_plugin, lock_name, clock_timestamp() + lease_millis * interval '1 ms')
            ON CONFLICT (holder, name) DO UPDATE SET expires = excluded.expires RETURNING ticket INTO own_ticket;
        CASE lock_name
            WHEN 'whole' THEN rivals := ARRAY(SELECT name FROM toolcrib.locks WHERE plugin = of_plugin);
            WHEN 'plugin' THEN rivals := ARRAY[lock_name];
            WHEN 'call' THEN rivals := ARRAY['whole'::bytea];
            ELSE rivals := ARRAY[lock_name, 'whole'];
        END CASE;
        IF EXISTS (SELECT FROM toolcrib.locks WHERE plugin = of_plugin AND name = ANY (rivals) AND ticket < own_ticket) THEN
            DELETE FROM toolcrib.locks WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM toolcrib.locks WHERE plugin = of_plugin AND name = ANY (rivals) AND expires < clock_timestamp() FOR UPDATE SKIP LOCKED));
            RETURN;
        END IF;
    END LOOP;
    IF held > 0 THEN
        IF (SELECT count(*) FROM toolcrib.locks WHERE holder = caller) < held + cardinality(wanted) THEN RAISE SQLSTATE 'TC001'; END IF;
    END IF;
    -- Nobody may ever want the locks that a dead replica had.
    IF random() < 0.001 THEN
        DELETE FROM toolcrib.locks WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM toolcrib.locks WHERE holder IS NOT NULL AND expires < clock_timestamp() - interval '1 minute' FOR UPDATE SKIP LOCKED));
    END IF;
    IF expiry IS NULL THEN
        plugin_size := coalesce((SELECT bytes FROM toolcrib.sizes WHERE plugin = of_plugin), 0);
    ELSE
        plugin_size := toolcrib.size(of_plugin, expiry);
    END IF;
    SELECT id, bytes, used_millis, small.keys, small.values INTO scope_id, scope_bytes, used, found_keys, found_values
    FROM toolcrib.scopes, LATERAL (SELECT array_agg(key) AS keys, array_agg(value) AS values FROM toolcrib.entries WHERE scope = id AND bytes <= 4096) AS small
    WHERE name = ahead AND plugin = of_plugin;
    IF NOT FOUND THEN
        found_keys := '{}';
    ELSIF expiry IS NOT NULL AND used < toolcrib.now_millis() THEN
        -- `read` must record the session's use, or find that it has expired.
        found_keys := NULL;
    END IF;
END $$;
CREATE FUNCTION toolcrib.count_sizes() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF TG_OP = 'UPDATE' THEN
        UPDATE toolcrib.sizes SET bytes = bytes + NEW.bytes - OLD.bytes WHERE plugin = NEW.plugin;
    ELSE
        INSERT INTO toolcrib.sizes
            SELECT plugin, sum(bytes + greatest(length(name) - 1, 0)) * TG_ARGV[0]::int FROM changed GROUP BY plugin ORDER BY plugin
            ON CONFLICT (plugin) DO UPDATE SET bytes = sizes.bytes + excluded.bytes;
    END IF;
    RETURN NULL;
END $$;
CREATE FUNCTION toolcrib.meter(of_user text, calls_per_second double precision, fuel_per_second double precision, added_calls double precision, added_fuel double precision, max_calls double precision, max_fuel double precision, OUT used_calls double precision, OUT used_fuel double precision) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    INSERT INTO toolcrib.meters AS m VALUES (of_user, 0, 0, clock_timestamp(), clock_timestamp())
        ON CONFLICT ("user") DO UPDATE SET
            calls = greatest(0, m.calls - calls_per_second * date_part('epoch', clock_timestamp() - m.updated)),
            fuel = greatest(0, m.fuel - fuel_per_second * date_part('epoch', clock_timestamp() - m.updated)),
            updated = clock_timestamp()
        RETURNING calls, fuel INTO used_calls, used_fuel;
    IF used_calls > max_calls OR used_fuel > max_fuel THEN RETURN; END IF;
    UPDATE toolcrib.meters SET calls = greatest(0, calls + added_calls), fuel = fuel + added_fuel,
        empty_at = updated + least(1e9, greatest(0, (calls + added_calls) / calls_per_second, (fuel + added_fuel) / fuel_per_second)) * interval '1 s'
        WHERE "user" = of_user;
    IF random() < 0.001 THEN
        DELETE FROM toolcrib.meters WHERE "user" = ANY (ARRAY(SELECT "user" FROM toolcrib.meters WHERE "user" IS NOT NULL AND empty_at < clock_timestamp() FOR UPDATE SKIP LOCKED));
    END IF;
END $$;
CREATE FUNCTION toolcrib.now_millis() RETURNS bigint
    LANGUAGE sql STABLE
    AS $$ SELECT (date_part('epoch', statement_timestamp()) * 1000)::bigint $$;
CREATE FUNCTION toolcrib.read(of_plugin text, caller bigint, scope_name bytea, expiry bigint, wanted bytea, is_prefix boolean, OUT held bigint, OUT scope_id bigint, OUT scope_bytes bigint, OUT found_value bytea, OUT found_keys bytea[]) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    used bigint;
BEGIN
    SELECT own.count, id, bytes, used_millis,
        (SELECT value FROM toolcrib.entries WHERE NOT is_prefix AND scope = id AND key = wanted),
        ARRAY(SELECT key FROM toolcrib.entries WHERE is_prefix AND scope = id AND key >= wanted AND key < wanted || '\xff'::bytea ORDER BY key)
    INTO held, scope_id, scope_bytes, used, found_value, found_keys
    FROM (SELECT count(*) FROM toolcrib.locks WHERE holder = caller) AS own
    LEFT JOIN toolcrib.scopes ON name = scope_name AND plugin = of_plugin AND coalesce(used_millis >= toolcrib.now_millis() - expiry, true);
    -- The recorded use lies a little ahead, so that most reads need no write.
    IF expiry IS NOT NULL AND used < toolcrib.now_millis() THEN
        UPDATE toolcrib.scopes SET used_millis = toolcrib.now_millis() + expiry / 16 WHERE id = scope_id;
    END IF;
END $$;
CREATE FUNCTION toolcrib.record(entries text, keep bigint) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
DECLARE
    e toolcrib.calls;
BEGIN
    FOR e IN SELECT * FROM json_populate_recordset(NULL::toolcrib.calls, entries::json) LOOP
        -- An upsert would use up a number even where it updates, and the numbers count the calls.
        UPDATE toolcrib.calls SET (id, status, error, message, data, fuel, memory, micros, approval)
            = (e.id, e.status, e.error, e.message, e.data, e.fuel, e.memory, e.micros, e.approval)
            WHERE started_nanos = e.started_nanos AND serial = e.serial;
        CONTINUE WHEN FOUND;
        INSERT INTO toolcrib.calls VALUES (
            DEFAULT, e.serial, e.started_nanos, e.id, e.session, e.turn, e.tool, e.provider, e.arguments, e.metadata, e.status,
            e.error, e.message, e.data, e.fuel, e.memory, e.micros, e."user", e.sha256, e.approval, e.parent
        ) ON CONFLICT DO NOTHING;
    END LOOP;
    DELETE FROM toolcrib.calls WHERE number = ANY (ARRAY(
        SELECT number FROM toolcrib.calls WHERE number <= (SELECT max(number) FROM toolcrib.calls) - keep FOR UPDATE SKIP LOCKED));
END $$;
CREATE FUNCTION toolcrib.save(of_plugin text, caller bigint, held bigint, used bytea[], seen bigint[], names bytea[], keys bytea[], new_values bytea[], quota bigint, expiry bigint) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    stamp bigint := toolcrib.now_millis() + coalesce(expiry / 16, 0);
    released bigint; scope_name bytea; target toolcrib.scopes; growth bigint; total_growth bigint := 0;
BEGIN
    DELETE FROM toolcrib.locks WHERE holder = caller;
    GET DIAGNOSTICS released = ROW_COUNT;
    IF released <> held THEN RAISE SQLSTATE 'TC001'; END IF;
    -- Every writer locks its scopes before the plugin's size, so none can deadlock.
    IF NOT seen <@ ARRAY(SELECT id FROM toolcrib.scopes WHERE name = ANY (used) AND plugin = of_plugin ORDER BY name FOR UPDATE) THEN
        RAISE SQLSTATE 'TC002';
    END IF;
    IF expiry IS NOT NULL THEN
        UPDATE toolcrib.scopes SET used_millis = stamp WHERE id = ANY (seen) AND used_millis < toolcrib.now_millis();
        DELETE FROM toolcrib.scopes WHERE id = ANY (ARRAY(
            SELECT id FROM toolcrib.scopes WHERE plugin = of_plugin AND used_millis < toolcrib.now_millis() - expiry FOR UPDATE SKIP LOCKED));
    END IF;
    FOREACH scope_name IN ARRAY used LOOP
        CONTINUE WHEN scope_name <> ALL (names);
        SELECT * INTO target FROM toolcrib.scopes WHERE name = scope_name AND plugin = of_plugin;
        IF NOT FOUND THEN
            INSERT INTO toolcrib.scopes (plugin, name, bytes, used_millis) VALUES (of_plugin, scope_name, 0, CASE WHEN scope_name <> '' THEN stamp END)
                RETURNING * INTO target;
            total_growth := total_growth + greatest(length(scope_name) - 1, 0);
        END IF;
        WITH writes AS (
            SELECT key, value FROM unnest(names, keys, new_values) AS given (name, key, value) WHERE name = scope_name
        ), deleted AS (
            DELETE FROM toolcrib.entries WHERE scope = target.id AND key = ANY (ARRAY(SELECT key FROM writes WHERE value IS NULL))
        ), stored AS (
            INSERT INTO toolcrib.entries SELECT target.id, key, value FROM writes WHERE value IS NOT NULL
                ON CONFLICT (scope, key) DO UPDATE SET value = excluded.value
        )
        SELECT sum(coalesce(64 + length(key) + length(value), 0)
            - coalesce((SELECT 64 + length(key) + length(value) FROM toolcrib.entries WHERE scope = target.id AND key = writes.key), 0))
        INTO growth FROM writes;
        total_growth := total_growth + growth;
        IF target.bytes + growth = 0 THEN
            DELETE FROM toolcrib.scopes WHERE id = target.id;
            total_growth := total_growth - greatest(length(scope_name) - 1, 0);
            CONTINUE;
        END IF;
        IF growth <> 0 THEN
            UPDATE toolcrib.scopes SET bytes = bytes + growth WHERE id = target.id;
        END IF;
        IF target.used_millis < stamp - 1000 THEN
            UPDATE toolcrib.scopes SET used_millis = stamp WHERE id = target.id;
        END IF;
    END LOOP;
    IF total_growth > 0 AND toolcrib.size(of_plugin, expiry) > quota THEN RAISE SQLSTATE 'TC003'; END IF;
END $$;
CREATE FUNCTION toolcrib.size(of_plugin text, expiry bigint) RETURNS bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
DECLARE
    total bigint := coalesce((SELECT bytes FROM toolcrib.sizes WHERE plugin = of_plugin), 0);
BEGIN
    IF expiry IS NULL THEN RETURN total; END IF;
    RETURN total - (SELECT coalesce(sum(bytes + length(name) - 1), 0) FROM toolcrib.scopes WHERE plugin = of_plugin AND used_millis < toolcrib.now_millis() - expiry);
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE toolcrib.calls (
    number bigint NOT NULL,
    serial bigint,
    started_nanos bigint NOT NULL,
    id text NOT NULL,
    session text,
    turn bigint NOT NULL,
    tool text NOT NULL,
    provider text,
    arguments text NOT NULL,
    metadata text NOT NULL,
    status text NOT NULL,
    error text,
    message text,
    data text NOT NULL,
    fuel bigint,
    memory bigint,
    micros bigint,
    "user" text,
    sha256 text,
    approval text,
    parent text
);
ALTER TABLE toolcrib.calls ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME toolcrib.calls_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE toolcrib.entries (
    scope bigint NOT NULL,
    key bytea NOT NULL,
    value bytea NOT NULL
);
CREATE UNLOGGED TABLE toolcrib.locks (
    holder bigint NOT NULL,
    plugin text NOT NULL,
    name bytea NOT NULL,
    ticket bigint NOT NULL,
    expires timestamp with time zone NOT NULL
);
ALTER TABLE toolcrib.locks ALTER COLUMN ticket ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME toolcrib.locks_ticket_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE UNLOGGED TABLE toolcrib.meters (
    "user" text NOT NULL,
    calls double precision NOT NULL,
    fuel double precision NOT NULL,
    updated timestamp with time zone NOT NULL,
    empty_at timestamp with time zone NOT NULL
);
CREATE TABLE toolcrib.migrations (
    version integer NOT NULL,
    applied timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE toolcrib.scopes (
    id bigint NOT NULL,
    plugin text NOT NULL,
    name bytea NOT NULL,
    bytes bigint NOT NULL,
    used_millis bigint
);
ALTER TABLE toolcrib.scopes ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME toolcrib.scopes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE toolcrib.sizes (
    plugin text NOT NULL,
    bytes bigint NOT NULL
);
INSERT INTO toolcrib.calls OVERRIDING SYSTEM VALUE VALUES (2, -2080418367110699176, 1798882362698450709, 'call_2ced6286bf0fa525', 'chat', 0, 'steps', 'nesting', '{"steps":[]}', '{}', 'success', NULL, NULL, '[]', 3457, 1115016, 176, 'ada', 'a3cc6a07de8615b9a83a4e5134f012bfc553b8338dbdd5e56023e6ba1aa803ce', NULL, 'call_2ced6286bf0fa524');
INSERT INTO toolcrib.calls OVERRIDING SYSTEM VALUE VALUES (1, 7125387782998495605, 1798882362689836478, 'call_2ced6286bf0fa524', 'chat', 0, 'steps', 'nesting', '{"steps":[{"call":["steps",{"steps":[]}]}]}', '{}', 'success', NULL, NULL, '[{"message":null,"data":[],"attachments":[],"metadata":null}]', 28022, 1115016, 9701, 'ada', 'a3cc6a07de8615b9a83a4e5134f012bfc553b8338dbdd5e56023e6ba1aa803ce', NULL, NULL);
INSERT INTO toolcrib.entries VALUES (4, '\x6b', '\x31');
INSERT INTO toolcrib.entries VALUES (2, '\x6b', '\x');
INSERT INTO toolcrib.entries VALUES (1, '\x6b', '\xff00');
INSERT INTO toolcrib.entries VALUES (3, '\x6b', '\xc3a9');
INSERT INTO toolcrib.entries VALUES (5, '\x6b', '\x6d696c6b');
INSERT INTO toolcrib.migrations VALUES (1, '2027-01-02 09:32:42.062985+00');
INSERT INTO toolcrib.migrations VALUES (2, '2027-01-02 09:32:42.062985+00');
INSERT INTO toolcrib.scopes OVERRIDING SYSTEM VALUE VALUES (1, 'board', '\x', 67, NULL);
INSERT INTO toolcrib.scopes OVERRIDING SYSTEM VALUE VALUES (2, 'board', '\x3a63686174', 65, 1798882362169);
INSERT INTO toolcrib.scopes OVERRIDING SYSTEM VALUE VALUES (3, 'notes/user:%41da', '\x3a757365723a25343164612f63686174', 67, 1798882362169);
INSERT INTO toolcrib.scopes OVERRIDING SYSTEM VALUE VALUES (4, 'board', '\x3a757365723a25343164612f63686174', 66, 1798882362169);
INSERT INTO toolcrib.scopes OVERRIDING SYSTEM VALUE VALUES (5, 'notes/user:%41da', '\x', 69, NULL);
INSERT INTO toolcrib.sizes VALUES ('board', 217);
INSERT INTO toolcrib.sizes VALUES ('notes/user:%41da', 151);
SELECT pg_catalog.setval('toolcrib.calls_number_seq', 2, true);
SELECT pg_catalog.setval('toolcrib.locks_ticket_seq', 1, false);
SELECT pg_catalog.setval('toolcrib.scopes_id_seq', 5, true);
ALTER TABLE ONLY toolcrib.calls
    ADD CONSTRAINT calls_pkey PRIMARY KEY (number);
ALTER TABLE ONLY toolcrib.calls
    ADD CONSTRAINT calls_started_nanos_serial_key UNIQUE (started_nanos, serial);
ALTER TABLE ONLY toolcrib.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (scope, key);
ALTER TABLE ONLY toolcrib.locks
    ADD CONSTRAINT locks_pkey PRIMARY KEY (holder, name);
ALTER TABLE ONLY toolcrib.meters
    ADD CONSTRAINT meters_pkey PRIMARY KEY ("user");
ALTER TABLE ONLY toolcrib.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY toolcrib.scopes
    ADD CONSTRAINT scopes_name_plugin_key UNIQUE (name, plugin);
ALTER TABLE ONLY toolcrib.scopes
    ADD CONSTRAINT scopes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY toolcrib.sizes
    ADD CONSTRAINT sizes_pkey PRIMARY KEY (plugin);
CREATE INDEX locks_by_name ON toolcrib.locks USING btree (plugin, name);
CREATE INDEX scopes_by_use ON toolcrib.scopes USING btree (plugin, used_millis);
CREATE TRIGGER added AFTER INSERT ON toolcrib.scopes REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION toolcrib.count_sizes('1');
CREATE TRIGGER removed AFTER DELETE ON toolcrib.scopes REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION toolcrib.count_sizes('-1');
CREATE TRIGGER resized AFTER UPDATE OF bytes ON toolcrib.scopes FOR EACH ROW EXECUTE FUNCTION toolcrib.count_sizes();
ALTER TABLE ONLY toolcrib.entries
    ADD CONSTRAINT entries_scope_fkey FOREIGN KEY (scope) REFERENCES toolcrib.scopes(id) ON DELETE CASCADE;
