--
-- PostgreSQL database dump
--

\restrict sample

-- Dumped from database version 18.6
-- Dumped by pg_dump version 18.6

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: onrecord; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA onrecord;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: changes; Type: TABLE; Schema: onrecord; Owner: -
--

CREATE TABLE onrecord.changes (
    id bigint NOT NULL,
    workspace text NOT NULL,
    owner text NOT NULL,
    run text NOT NULL,
    call text NOT NULL,
    at timestamp with time zone NOT NULL,
    resource text NOT NULL,
    effect text NOT NULL
);


--
-- Name: changes_id_seq; Type: SEQUENCE; Schema: onrecord; Owner: -
--

ALTER TABLE onrecord.changes ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onrecord.changes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: doubts; Type: TABLE; Schema: onrecord; Owner: -
--

CREATE TABLE onrecord.doubts (
    workspace text NOT NULL,
    owner text NOT NULL,
    run text NOT NULL,
    call text NOT NULL,
    tags json NOT NULL,
    since timestamp with time zone NOT NULL,
    description text NOT NULL
);


--
-- Name: holders; Type: TABLE; Schema: onrecord; Owner: -
--

CREATE TABLE onrecord.holders (
    lock bigint NOT NULL,
    backend integer NOT NULL,
    holder json NOT NULL
);


--
-- Name: holdings; Type: TABLE; Schema: onrecord; Owner: -
--

CREATE TABLE onrecord.holdings (
    workspace text NOT NULL,
    digest bytea NOT NULL,
    resource text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL,
    run text NOT NULL,
    call text NOT NULL,
    tags json NOT NULL,
    since timestamp with time zone NOT NULL,
    made_by text,
    alias_of text,
    stamp text,
    leaving text,
    held_as text DEFAULT 'created'::text NOT NULL
);


--
-- Name: refusals; Type: TABLE; Schema: onrecord; Owner: -
--

CREATE TABLE onrecord.refusals (
    workspace text NOT NULL,
    owner text NOT NULL,
    run text NOT NULL,
    call text NOT NULL,
    at timestamp with time zone NOT NULL,
    fingerprint text NOT NULL,
    is_approved boolean NOT NULL,
    record json NOT NULL
);


--
-- Name: seats; Type: TABLE; Schema: onrecord; Owner: -
--

CREATE TABLE onrecord.seats (
    name text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    sha256 text NOT NULL
);


--
-- Name: sightings; Type: TABLE; Schema: onrecord; Owner: -
--

CREATE TABLE onrecord.sightings (
    workspace text NOT NULL,
    digest bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    is_gone boolean NOT NULL
);


--
-- Name: store; Type: TABLE; Schema: onrecord; Owner: -
--

CREATE TABLE onrecord.store (
    format integer NOT NULL,
    fingerprint_key bytea NOT NULL
);


--
-- Name: uses; Type: TABLE; Schema: onrecord; Owner: -
--

CREATE TABLE onrecord.uses (
    workspace text NOT NULL,
    token text NOT NULL,
    since timestamp with time zone NOT NULL,
    record json NOT NULL
);


--
-- Name: workspaces; Type: TABLE; Schema: onrecord; Owner: -
--

CREATE TABLE onrecord.workspaces (
    id text NOT NULL COLLATE pg_catalog."C",
    server text
);


--
-- Data for Name: changes; Type: TABLE DATA; Schema: onrecord; Owner: -
--

COPY onrecord.changes (id, workspace, owner, run, call, at, resource, effect) FROM stdin;
1	sandbox	ana	r	1.1	2026-12-29 22:02:10.507102+00	thing/a	created
2	sandbox	ana	r	1.3	2026-12-29 22:02:10.5229+00	thing/b	created
3	sandbox	ana	r	1.5	2026-12-29 22:02:10.539758+00	thing/b	deleted
\.


--
-- Data for Name: doubts; Type: TABLE DATA; Schema: onrecord; Owner: -
--

COPY onrecord.doubts (workspace, owner, run, call, tags, since, description) FROM stdin;
\.


--
-- Data for Name: holders; Type: TABLE DATA; Schema: onrecord; Owner: -
--

COPY onrecord.holders (lock, backend, holder) FROM stdin;
\.


--
-- Data for Name: holdings; Type: TABLE DATA; Schema: onrecord; Owner: -
--

COPY onrecord.holdings (workspace, digest, resource, owner, run, call, tags, since, made_by, alias_of, stamp, leaving, held_as) FROM stdin;
sandbox	\\x709b44e069249f250090fa2369bcfa7f269b7d60539b185799249fd0a14b01a6	thing/a	ana	r	1.1	{"job":"1"}	2026-12-29 22:02:10.506133+00	PUT /things/a	\N	\N	\N	created
sandbox	\\x4fbde3b7362738775d1c926a2c7f8000f99d96be8e945e0d4ada0cd074627981	thing/lent	ana	by-hand-20261229-220210-143415		{}	2026-12-29 22:02:10.866743+00	\N	\N	\N	\N	lent-below
sandbox	\\xf073151f5d118b058a348300591852eb22e1d06466d47eb3337ca48e1805e950	thing/shared	ana	by-hand-20261229-220210-2e01b7		{}	2026-12-29 22:02:10.973708+00	\N	\N	\N	\N	lent-inside
\.


--
-- Data for Name: refusals; Type: TABLE DATA; Schema: onrecord; Owner: -
--

COPY onrecord.refusals (workspace, owner, run, call, at, fingerprint, is_approved, record) FROM stdin;
sandbox	ana	r	1.6	2026-12-29 22:02:10.548801+00	4c8ff8bf78fa	t	{"at":"2026-12-29T22:02:10.548801942Z","owner":"ana","workspace":"sandbox","run":"r","call":"1.6","name":"DELETE /things/theirs","arguments":"","code":"not-owned","reason":"`DELETE /things/theirs` would change thing/theirs, which is not on record as yours. This workspace is shared: you may read anything and create new things, but change only what you created. Yours: thing/a.","fingerprint":"4c8ff8bf78fa","approval":{"by":"a person","until":"2026-12-29T22:17:10.748959949Z","is_spent":false}}
\.


--
-- Data for Name: seats; Type: TABLE DATA; Schema: onrecord; Owner: -
--

COPY onrecord.seats (name, created_at, sha256) FROM stdin;
\.


--
-- Data for Name: sightings; Type: TABLE DATA; Schema: onrecord; Owner: -
--

COPY onrecord.sightings (workspace, digest, at, is_gone) FROM stdin;
sandbox	-6924975789595947323	2026-12-29 22:02:10.538314+00	t
sandbox	2846059475233892630	2026-12-29 22:02:10.538314+00	t
\.


--
-- Data for Name: store; Type: TABLE DATA; Schema: onrecord; Owner: -
--

COPY onrecord.store (format, fingerprint_key) FROM stdin;
2	\\xc58334ab577c2baa81abb15f96e4cfc38efb76b7b6a3cdfcc74a6af13f473450
\.


--
-- Data for Name: uses; Type: TABLE DATA; Schema: onrecord; Owner: -
--

COPY onrecord.uses (workspace, token, since, record) FROM stdin;
\.


--
-- Data for Name: workspaces; Type: TABLE DATA; Schema: onrecord; Owner: -
--

COPY onrecord.workspaces (id, server) FROM stdin;
sandbox	things
\.


--
-- Name: changes_id_seq; Type: SEQUENCE SET; Schema: onrecord; Owner: -
--

SELECT pg_catalog.setval('onrecord.changes_id_seq', 3, true);


--
-- Name: changes changes_pkey; Type: CONSTRAINT; Schema: onrecord; Owner: -
--

ALTER TABLE ONLY onrecord.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY (id);


--
-- Name: doubts doubts_pkey; Type: CONSTRAINT; Schema: onrecord; Owner: -
--

ALTER TABLE ONLY onrecord.doubts
    ADD CONSTRAINT doubts_pkey PRIMARY KEY (workspace, run, call);


--
-- Name: holders holders_pkey; Type: CONSTRAINT; Schema: onrecord; Owner: -
--

ALTER TABLE ONLY onrecord.holders
    ADD CONSTRAINT holders_pkey PRIMARY KEY (lock, backend);


--
-- Name: holdings holdings_pkey; Type: CONSTRAINT; Schema: onrecord; Owner: -
--

ALTER TABLE ONLY onrecord.holdings
    ADD CONSTRAINT holdings_pkey PRIMARY KEY (workspace, digest);


--
-- Name: refusals refusals_pkey; Type: CONSTRAINT; Schema: onrecord; Owner: -
--

ALTER TABLE ONLY onrecord.refusals
    ADD CONSTRAINT refusals_pkey PRIMARY KEY (workspace, run, call);


--
-- Name: seats seats_pkey; Type: CONSTRAINT; Schema: onrecord; Owner: -
--

ALTER TABLE ONLY onrecord.seats
    ADD CONSTRAINT seats_pkey PRIMARY KEY (name);


--
-- Name: sightings sightings_pkey; Type: CONSTRAINT; Schema: onrecord; Owner: -
--

ALTER TABLE ONLY onrecord.sightings
    ADD CONSTRAINT sightings_pkey PRIMARY KEY (workspace, digest);


--
-- Name: store store_pkey; Type: CONSTRAINT; Schema: onrecord; Owner: -
--

ALTER TABLE ONLY onrecord.store
    ADD CONSTRAINT store_pkey PRIMARY KEY (format);


--
-- Name: uses uses_pkey; Type: CONSTRAINT; Schema: onrecord; Owner: -
--

ALTER TABLE ONLY onrecord.uses
    ADD CONSTRAINT uses_pkey PRIMARY KEY (workspace, token);


--
-- Name: workspaces workspaces_pkey; Type: CONSTRAINT; Schema: onrecord; Owner: -
--

ALTER TABLE ONLY onrecord.workspaces
    ADD CONSTRAINT workspaces_pkey PRIMARY KEY (id);


--
-- Name: holdings_by_alias; Type: INDEX; Schema: onrecord; Owner: -
--

CREATE INDEX holdings_by_alias ON onrecord.holdings USING hash (alias_of);


--
-- Name: holdings_by_owner; Type: INDEX; Schema: onrecord; Owner: -
--

CREATE INDEX holdings_by_owner ON onrecord.holdings USING btree (workspace, owner);


--
-- Name: holdings_by_prefix; Type: INDEX; Schema: onrecord; Owner: -
--

CREATE INDEX holdings_by_prefix ON onrecord.holdings USING spgist (resource);


--
-- Name: holdings_leaving; Type: INDEX; Schema: onrecord; Owner: -
--

CREATE INDEX holdings_leaving ON onrecord.holdings USING btree (workspace, leaving) WHERE (leaving IS NOT NULL);


--
-- Name: refusals_approved; Type: INDEX; Schema: onrecord; Owner: -
--

CREATE INDEX refusals_approved ON onrecord.refusals USING btree (workspace, fingerprint) WHERE is_approved;


--
-- Name: refusals_by_time; Type: INDEX; Schema: onrecord; Owner: -
--

CREATE INDEX refusals_by_time ON onrecord.refusals USING btree (workspace, at);


--
-- Name: sightings_by_time; Type: INDEX; Schema: onrecord; Owner: -
--

CREATE INDEX sightings_by_time ON onrecord.sightings USING btree (workspace, at);


--
-- PostgreSQL database dump complete
--

\unrestrict sample

