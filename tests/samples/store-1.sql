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
    leaving text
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
-- Name: store; Type: TABLE; Schema: onrecord; Owner: -
--

CREATE TABLE onrecord.store (
    format integer NOT NULL,
    fingerprint_key bytea NOT NULL
);


--
-- Name: workspaces; Type: TABLE; Schema: onrecord; Owner: -
--

CREATE TABLE onrecord.workspaces (
    id text NOT NULL COLLATE pg_catalog."C",
    server text
);


--
-- Data for Name: doubts; Type: TABLE DATA; Schema: onrecord; Owner: -
--

COPY onrecord.doubts (workspace, owner, run, call, tags, since, description) FROM stdin;
sandbox	ana	r	1.3	{"job":"1"}	2026-12-25 15:17:19.052586+00	PUT /things/b thing/b
\.


--
-- Data for Name: holders; Type: TABLE DATA; Schema: onrecord; Owner: -
--

COPY onrecord.holders (lock, backend, holder) FROM stdin;
-2442544293010640152	3249	{"lock":"credential 82d1d100a58b","owner":"ana","run":"r","host":"ci-1","pid":3247,"since":"2026-12-25T15:17:17.361829506Z"}
\.


--
-- Data for Name: holdings; Type: TABLE DATA; Schema: onrecord; Owner: -
--

COPY onrecord.holdings (workspace, digest, resource, owner, run, call, tags, since, made_by, alias_of, stamp, leaving) FROM stdin;
sandbox	\\x709b44e069249f250090fa2369bcfa7f269b7d60539b185799249fd0a14b01a6	thing/a	ana	r	1.1	{"job":"1"}	2026-12-25 15:17:17.749193+00	PUT /things/a	\N	\N	\N
\.


--
-- Data for Name: seats; Type: TABLE DATA; Schema: onrecord; Owner: -
--

COPY onrecord.seats (name, created_at, sha256) FROM stdin;
ana	2026-12-25 15:17:17.114395+00	04eba4885d0291cfededae20b772bdfba6574dcbe013d7f9c363e6ba5e7d6e7e
\.


--
-- Data for Name: store; Type: TABLE DATA; Schema: onrecord; Owner: -
--

COPY onrecord.store (format, fingerprint_key) FROM stdin;
1	\\xa78c950bc6ef6f645b11da59d23f7eb38b6bbf8b64c4fc9e101e8ea9b67538ce
\.


--
-- Data for Name: workspaces; Type: TABLE DATA; Schema: onrecord; Owner: -
--

COPY onrecord.workspaces (id, server) FROM stdin;
sandbox	things
\.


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
-- Name: seats seats_pkey; Type: CONSTRAINT; Schema: onrecord; Owner: -
--

ALTER TABLE ONLY onrecord.seats
    ADD CONSTRAINT seats_pkey PRIMARY KEY (name);


--
-- Name: store store_pkey; Type: CONSTRAINT; Schema: onrecord; Owner: -
--

ALTER TABLE ONLY onrecord.store
    ADD CONSTRAINT store_pkey PRIMARY KEY (format);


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
-- PostgreSQL database dump complete
--

\unrestrict sample

