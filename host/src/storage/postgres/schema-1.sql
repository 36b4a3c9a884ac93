-- Version 1 of the schema `toolcrib`. A released version never changes.
--
-- Each step of a call is one function, and so one round trip and one transaction. The functions keep to
-- their indexes, because statistics that were taken while a table was small would make them scan it.

-- State has the tables that `sqlite/tables.rs` describes. Names and keys are bytes, since they may contain NUL.
CREATE TABLE scopes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    plugin text NOT NULL, name bytea NOT NULL, bytes bigint NOT NULL, used_millis bigint,
    UNIQUE (name, plugin)
);
CREATE INDEX scopes_by_use ON scopes (plugin, used_millis);
CREATE TABLE entries (
    scope bigint NOT NULL REFERENCES scopes ON DELETE CASCADE, key bytea NOT NULL, value bytea NOT NULL,
    PRIMARY KEY (scope, key)
);
CREATE TABLE sizes (plugin text PRIMARY KEY, bytes bigint NOT NULL);

CREATE FUNCTION count_sizes() RETURNS trigger LANGUAGE plpgsql AS $$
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
CREATE TRIGGER added AFTER INSERT ON scopes REFERENCING NEW TABLE AS changed EXECUTE FUNCTION count_sizes('1');
CREATE TRIGGER removed AFTER DELETE ON scopes REFERENCING OLD TABLE AS changed EXECUTE FUNCTION count_sizes('-1');
CREATE TRIGGER resized AFTER UPDATE OF bytes ON scopes FOR EACH ROW EXECUTE FUNCTION count_sizes();

-- The server's clock decides every expiry, so the replicas' clocks need not agree.
CREATE FUNCTION now_millis() RETURNS bigint LANGUAGE sql STABLE AS
    $$ SELECT (date_part('epoch', statement_timestamp()) * 1000)::bigint $$;

-- A row is a place in the line for one lock, and the lowest ticket holds it. A crash empties the table,
-- after which no earlier holder can save.
CREATE UNLOGGED TABLE locks (
    holder bigint NOT NULL, plugin text NOT NULL, name bytea NOT NULL,
    ticket bigint GENERATED ALWAYS AS IDENTITY, expires timestamptz NOT NULL,
    PRIMARY KEY (holder, name)
);
CREATE INDEX locks_by_name ON locks (plugin, name);

-- Sessions that have expired do not count, although only the next write deletes them.
CREATE FUNCTION size(of_plugin text, expiry bigint) RETURNS bigint LANGUAGE plpgsql
SET enable_seqscan = off AS $$
DECLARE
    total bigint := coalesce((SELECT bytes FROM toolcrib.sizes WHERE plugin = of_plugin), 0);
BEGIN
    IF expiry IS NULL THEN RETURN total; END IF;
    RETURN total - (SELECT coalesce(sum(bytes + length(name) - 1), 0) FROM toolcrib.scopes WHERE plugin = of_plugin AND used_millis < toolcrib.now_millis() - expiry);
END $$;

-- Joins the line for each lock in turn. Returns nulls until `caller` has them all, and then the plugin's size. If the
-- scope `ahead` is small, its entries come too, which saves the call a round trip.
CREATE FUNCTION acquire(
    of_plugin text, caller bigint, held bigint, wanted bytea[], lease_millis bigint, expiry bigint, ahead bytea,
    OUT plugin_size bigint, OUT scope_id bigint, OUT scope_bytes bigint, OUT found_keys bytea[], OUT found_values bytea[]
) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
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

-- Reads a scope, with the value of `wanted`, or with the keys that start with it. One snapshot gives both those
-- and the number of locks that `caller` still has.
CREATE FUNCTION read(
    of_plugin text, caller bigint, scope_name bytea, expiry bigint, wanted bytea, is_prefix boolean,
    OUT held bigint, OUT scope_id bigint, OUT scope_bytes bigint, OUT found_value bytea, OUT found_keys bytea[]
) LANGUAGE plpgsql
SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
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

-- Saves a call's writes, and releases its locks. `used` names each scope that it read or wrote, and `seen` has the
-- ids of those that it found. A null value deletes its key.
CREATE FUNCTION save(
    of_plugin text, caller bigint, held bigint, used bytea[], seen bigint[],
    names bytea[], keys bytea[], new_values bytea[], quota bigint, expiry bigint
) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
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

-- What each user has used lately, as `admission/allowance.rs` describes. A crash resets it.
CREATE UNLOGGED TABLE meters (
    "user" text PRIMARY KEY, calls float8 NOT NULL, fuel float8 NOT NULL, updated timestamptz NOT NULL, empty_at timestamptz NOT NULL
);

-- Adds to a user's buckets, unless either is above its `max`. Returns their levels before that. A null rate is no limit.
CREATE FUNCTION meter(
    of_user text, calls_per_second float8, fuel_per_second float8, added_calls float8, added_fuel float8, max_calls float8, max_fuel float8,
    OUT used_calls float8, OUT used_fuel float8
) LANGUAGE plpgsql SET enable_seqscan = off AS $$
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

-- The journal. With `started_nanos`, the random `serial` identifies a call, so a batch can be sent twice.
CREATE TABLE calls (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, serial bigint, started_nanos bigint NOT NULL, id text NOT NULL, session text,
    turn bigint NOT NULL, tool text NOT NULL, provider text, arguments text NOT NULL, metadata text NOT NULL, status text NOT NULL,
    error text, message text, data text NOT NULL, fuel bigint, memory bigint, micros bigint, "user" text, sha256 text, approval text,
    UNIQUE (started_nanos, serial)
);

-- `entries` is a JSON array with at most one entry for each call. Only the latest `keep` calls are kept.
CREATE FUNCTION record(entries text, keep bigint) RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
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
            e.error, e.message, e.data, e.fuel, e.memory, e.micros, e."user", e.sha256, e.approval
        ) ON CONFLICT DO NOTHING;
    END LOOP;
    DELETE FROM toolcrib.calls WHERE number = ANY (ARRAY(
        SELECT number FROM toolcrib.calls WHERE number <= (SELECT max(number) FROM toolcrib.calls) - keep FOR UPDATE SKIP LOCKED));
END $$;
