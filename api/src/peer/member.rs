//! A member's reports and releases.

use pawl_protocol::{
    driver::Opinions,
    member::{Release, Report},
    *,
};

use super::{BadMessage, each, narrow, required, wire};

impl From<Report> for wire::Report {
    fn from(report: Report) -> Self {
        let ended = report.ended.into_iter().map(|(id, fence)| wire::Claim::new(id, fence, None));
        Self {
            member: report.member.0,
            version: report.version.0,
            leased: report.leased,
            leaving: report.leaving,
            owning: report.owning,
            keeping: report.keeping,
            taking: report.taking.iter().map(|section| section.0.into()).collect(),
            ended: ended.collect(),
            highest_fence: report.highest_fence.0,
            sequences_demand: report.demand.sequences.0,
            time_demand: report.demand.time.0,
            tag_demands: report.demand.tags.iter().map(|(tag, limit)| (tag.0, limit.0)).collect(),
            wall_millis: report.wall.0,
        }
    }
}

impl TryFrom<wire::Report> for Report {
    type Error = BadMessage;

    fn try_from(report: wire::Report) -> Result<Self, BadMessage> {
        Ok(Self {
            member: MemberId(report.member),
            version: Version(report.version),
            leased: report.leased,
            leaving: report.leaving,
            owning: report.owning,
            keeping: report.keeping,
            taking: each(report.taking, |section| narrow(section).map(Section))?,
            ended: each(&report.ended, wire::Claim::read)?,
            highest_fence: Epoch(report.highest_fence),
            demand: Demand {
                sequences: Limit(report.sequences_demand),
                time: Limit(report.time_demand),
                tags: each(report.tag_demands, |(tag, limit)| Ok((TagId(tag), Limit(limit))))?,
            },
            wall: WallTime(report.wall_millis),
        })
    }
}

impl From<Opinions> for wire::Opinions {
    fn from(opinions: Opinions) -> Self {
        let [troubled, fine] =
            [opinions.troubled, opinions.fine].map(|all| all.iter().map(|it| it.0).collect());
        let reached = opinions.reached.map(|store| store.0.into());
        Self { troubled, fine, store: opinions.store.0.into(), reached }
    }
}

impl TryFrom<wire::Opinions> for Opinions {
    type Error = BadMessage;

    fn try_from(opinions: wire::Opinions) -> Result<Self, BadMessage> {
        let troubled = opinions.troubled.into_iter().map(|member| (MemberId(member), true));
        let fine = opinions.fine.into_iter().map(|member| (MemberId(member), false));
        let mut read = Self::from_iter(troubled.chain(fine));
        read.store = StoreId(narrow(opinions.store)?);
        read.reached = opinions.reached.map(narrow).transpose()?.map(StoreId);
        Ok(read)
    }
}

impl wire::ReleaseRequest {
    /// Asks for a release in `set`.
    pub fn new(set: SetId, release: &Release) -> Self {
        let sections = release.sections.iter().map(|(it, epoch)| (it.0.into(), epoch.0));
        Self { set: set.0.into(), member: release.member.0, sections: sections.collect() }
    }
}

impl TryFrom<wire::ReleaseRequest> for Release {
    type Error = BadMessage;

    fn try_from(request: wire::ReleaseRequest) -> Result<Self, BadMessage> {
        let section = |(section, epoch)| Ok((Section(narrow(section)?), Epoch(epoch)));
        Ok(Self { member: MemberId(request.member), sections: each(request.sections, section)? })
    }
}

impl From<Part> for wire::Handover {
    fn from(Part { section, handover, is_last, .. }: Part) -> Self {
        let (keys, values) = handover.counters.into_iter().unzip();
        let private = handover.private.into_iter();
        Self {
            section: section.0.into(),
            fence: Some(handover.fence.into()),
            floor: handover.floor,
            keys,
            values,
            private: private.map(|(it, value)| wire::CounterValue::new(it, value)).collect(),
            continued: !is_last,
        }
    }
}

impl TryFrom<wire::Handover> for Part {
    type Error = BadMessage;

    fn try_from(part: wire::Handover) -> Result<Self, BadMessage> {
        if part.keys.len() != part.values.len() {
            return Err(BadMessage::Malformed("a handover's lists differ in length"));
        }
        let handover = Handover {
            fence: required(part.fence)?.into(),
            floor: part.floor,
            counters: part.keys.into_iter().zip(part.values).collect(),
            private: each(part.private, wire::CounterValue::read)?,
        };
        Ok(Self::new(Section(narrow(part.section)?), handover, !part.continued))
    }
}

impl From<Vec<(Section, Handover)>> for wire::ReleaseReply {
    fn from(handovers: Vec<(Section, Handover)>) -> Self {
        let whole = |(section, handover)| Part::new(section, handover, true).into();
        Self { handovers: handovers.into_iter().map(whole).collect() }
    }
}

impl TryFrom<wire::ReleaseReply> for Vec<(Section, Handover)> {
    type Error = BadMessage;

    fn try_from(reply: wire::ReleaseReply) -> Result<Self, BadMessage> {
        each(reply.handovers, |it| Part::try_from(it).map(|part| (part.section, part.handover)))
    }
}
