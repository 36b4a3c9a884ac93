-- Version 2 of the schema `toolcrib`, in which a call has its parent's id. A released version never changes.

ALTER TABLE calls ADD COLUMN parent text;

CREATE OR REPLACE FUNCTION record(entries text, keep bigint) RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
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
