--
-- PostgreSQL database dump
--

\restrict bisBUs7VTdpgkUilAD7cpb4Ub0jbfK1MTLW4piKPE31n9B9acGbDKjhTWvWbgCu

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

--
-- Data for Name: audit; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.audit (note) VALUES ('it''s done');
INSERT INTO public.audit (note) VALUES ('INSERT INTO leaf_alloc VALUES (''x'', 1, 1, NULL, NULL);');
INSERT INTO public.audit (note) VALUES ('C:\');


--
-- Data for Name: leaf_alloc; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.leaf_alloc (biz_tag, max_id, step, description, update_time) VALUES ('order', 48202001, 2000, '订单号，主站', '2026-03-02 08:00:00');
INSERT INTO public.leaf_alloc (biz_tag, max_id, step, description, update_time) VALUES ('user', 1, 1000, NULL, '2026-03-02 08:00:00');
INSERT INTO public.leaf_alloc (biz_tag, max_id, step, description, update_time) VALUES ('waybill', 9100000000000005001, 5000000, 'Carrier''s "A | B"; see C:\docs,
second line', '2026-03-02 08:00:00');


--
-- PostgreSQL database dump complete
--

\unrestrict bisBUs7VTdpgkUilAD7cpb4Ub0jbfK1MTLW4piKPE31n9B9acGbDKjhTWvWbgCu

