//! The exports of well-known products. `docs/exports.md` gives the source of each fact.

use serde::{Deserialize, Serialize};

use crate::Role;

/// A product whose export has known columns. All of them write times in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "each is named for its product")]
pub enum Preset {
    Segment,
    Amplitude,
    Mixpanel,
    Posthog,
    Snowplow,
    Ga4,
}

impl Preset {
    /// All of them.
    pub const ALL: [Preset; 6] = {
        use Preset::{Amplitude, Ga4, Mixpanel, Posthog, Segment, Snowplow};
        [Segment, Amplitude, Mixpanel, Posthog, Snowplow, Ga4]
    };

    /// As `--preset` takes it.
    pub fn name(self) -> &'static str {
        ["segment", "amplitude", "mixpanel", "posthog", "snowplow", "ga4"][self as usize]
    }

    /// A row takes the first of these that has a value.
    pub(crate) fn columns(self, role: Role) -> &'static [&'static str] {
        if role == Role::Id {
            return match self {
                Preset::Segment => &["messageId"],
                Preset::Amplitude | Preset::Posthog => &["uuid"],
                Preset::Mixpanel => &["properties.$insert_id", "insert_id"],
                Preset::Snowplow => &["event_id"],
                Preset::Ga4 => &[],
            };
        }
        let [user, event, time]: [&[&str]; 3] = match self {
            Preset::Segment => [&["userId", "anonymousId"], &["event"], &["timestamp"]],
            Preset::Amplitude => {
                [&["amplitude_id", "user_id", "device_id"], &["event_type"], &["event_time"]]
            }
            Preset::Mixpanel => [
                &["properties.distinct_id", "distinct_id"],
                &["event", "event_name"],
                &["properties.time", "time"],
            ],
            Preset::Posthog => [&["distinct_id"], &["event"], &["timestamp"]],
            Preset::Snowplow => [
                &["user_id", "domain_userid", "network_userid"],
                &["event_name", "event"],
                &["derived_tstamp", "collector_tstamp"],
            ],
            Preset::Ga4 => [&["user_pseudo_id", "user_id"], &["event_name"], &["event_timestamp"]],
        };
        [&[], user, event, time].get(role.position()).copied().unwrap_or_default()
    }

    /// A column by which its export can be told from others.
    pub(crate) fn telltale(self) -> &'static str {
        match self {
            Preset::Segment => "anonymousId",
            Preset::Amplitude => "amplitude_id",
            Preset::Mixpanel => "properties.distinct_id",
            Preset::Posthog => "distinct_id",
            Preset::Snowplow => "collector_tstamp",
            Preset::Ga4 => "user_pseudo_id",
        }
    }
}

/// The columns of Snowplow's enriched events, whose files have neither a header nor quotes.
pub(crate) fn snowplow_header() -> Vec<String> {
    const NAMES: &str = "\
        app_id platform etl_tstamp collector_tstamp dvce_created_tstamp event event_id txn_id \
        name_tracker v_tracker v_collector v_etl user_id user_ipaddress user_fingerprint \
        domain_userid domain_sessionidx network_userid geo_country geo_region geo_city geo_zipcode \
        geo_latitude geo_longitude geo_region_name ip_isp ip_organization ip_domain ip_netspeed \
        page_url page_title page_referrer page_urlscheme page_urlhost page_urlport page_urlpath \
        page_urlquery page_urlfragment refr_urlscheme refr_urlhost refr_urlport refr_urlpath \
        refr_urlquery refr_urlfragment refr_medium refr_source refr_term mkt_medium mkt_source \
        mkt_term mkt_content mkt_campaign contexts se_category se_action se_label se_property \
        se_value unstruct_event tr_orderid tr_affiliation tr_total tr_tax tr_shipping tr_city \
        tr_state tr_country ti_orderid ti_sku ti_name ti_category ti_price ti_quantity \
        pp_xoffset_min pp_xoffset_max pp_yoffset_min pp_yoffset_max useragent br_name br_family \
        br_version br_type br_renderengine br_lang br_features_pdf br_features_flash \
        br_features_java br_features_director br_features_quicktime br_features_realplayer \
        br_features_windowsmedia br_features_gears br_features_silverlight br_cookies \
        br_colordepth br_viewwidth br_viewheight os_name os_family os_manufacturer os_timezone \
        dvce_type dvce_ismobile dvce_screenwidth dvce_screenheight doc_charset doc_width \
        doc_height tr_currency tr_total_base tr_tax_base tr_shipping_base ti_currency \
        ti_price_base base_currency geo_timezone mkt_clickid mkt_network etl_tags dvce_sent_tstamp \
        refr_domain_userid refr_dvce_tstamp derived_contexts domain_sessionid derived_tstamp \
        event_vendor event_name event_format event_version event_fingerprint true_tstamp";
    NAMES.split(' ').map(str::to_owned).collect()
}
