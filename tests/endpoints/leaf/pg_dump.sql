--
-- PostgreSQL database dump
--

\restrict fxiT4it8n2WYyy2UTOOnJOCDAwmA5JxMbD0ZZKffEBIjZzxNlWlbggke3kLcpgG

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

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

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: audit; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.audit (
    note text
);


--
-- Name: leaf_alloc; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.leaf_alloc (
    biz_tag character varying(128) NOT NULL,
    max_id bigint DEFAULT 1 NOT NULL,
    step integer NOT NULL,
    description character varying(256),
    update_time timestamp without time zone DEFAULT '2026-03-02 08:00:00'::timestamp without time zone
);


--
-- Data for Name: audit; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit (note) FROM stdin;
it's done
INSERT INTO leaf_alloc VALUES ('x', 1, 1, NULL, NULL);
C:\\
\.


--
-- Data for Name: leaf_alloc; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.leaf_alloc (biz_tag, max_id, step, description, update_time) FROM stdin;
order	48202001	2000	订单号，主站	2026-03-02 08:00:00
user	1	1000	\N	2026-03-02 08:00:00
waybill	9100000000000005001	5000000	Carrier's "A | B"; see C:\\docs,\nsecond line	2026-03-02 08:00:00
\.


--
-- Name: leaf_alloc leaf_alloc_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.leaf_alloc
    ADD CONSTRAINT leaf_alloc_pkey PRIMARY KEY (biz_tag);


--
-- PostgreSQL database dump complete
--

\unrestrict fxiT4it8n2WYyy2UTOOnJOCDAwmA5JxMbD0ZZKffEBIjZzxNlWlbggke3kLcpgG

