//! The one-time link that starts a friendship.

mod paste;

use std::collections::BTreeSet;

use data_encoding::BASE32_DNSSEC as BASE32;
use pingpong_protocol::{MailboxId, Malformed, Reader, Token};
use vodozemac::Curve25519PublicKey;

use crate::{keys::InvitationSecret, text::MAX_PASTE_BYTES};

const FORMAT: u8 = 1;
const PREFIX: &str = "pingpong://invite/";
const CHECKSUM_BYTES: usize = 8;
/// The characters that follow the prefix in a link of our format.
const CODE_CHARS: usize = 191;
/// How many of them tell one link from another. The first ones are the same for a whole cluster.
const DISTINCT_CHARS: usize = 24;
/// A link of another format has an unknown length, so every length up to this is tried.
const MAX_CODE_CHARS: usize = 2048;

/// Lets its holder send a hello. It holds no key to the conversation that follows.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Invitation {
    cluster: [u8; 8],
    /// For a place that takes only hellos.
    pub(crate) token: Token,
    pub(crate) identity_key: Curve25519PublicKey,
    pub(crate) prekey: Curve25519PublicKey,
}

/// An invitation that cannot be accepted.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum InvitationError {
    #[error("that is not an invitation: one starts with {PREFIX}")]
    NotALink,
    #[error("the invitation is damaged or cut short")]
    Mangled,
    #[error("the text holds more than one invitation")]
    Several,
    #[error(
        "the text is too large to search for an invitation: the limit is {} MiB",
        MAX_PASTE_BYTES >> 20
    )]
    TooLong,
    #[error("the invitation is from a newer pingpong (format {0})")]
    Newer(u8),
    #[error("the invitation is for another cluster")]
    Foreign,
    #[error("that link is for a new device of its maker's, and not for a friend")]
    ForDevice,
    #[error("that link is for a friend, and not for a new device")]
    ForFriend,
    #[error("that is your own invitation")]
    Own,
    /// With the name that it was accepted under, unless that friend has been removed since.
    #[error("the invitation is already used")]
    Used(Option<String>),
}

impl From<Malformed> for InvitationError {
    fn from(_: Malformed) -> Self {
        Self::Mangled
    }
}

impl Invitation {
    pub(crate) fn new(
        cluster: &str,
        token: Token,
        identity_key: Curve25519PublicKey,
        prekey: Curve25519PublicKey,
    ) -> Self {
        Self {
            cluster: cluster_tag(cluster),
            token,
            identity_key,
            prekey,
        }
    }

    pub(crate) fn to_link(&self) -> String {
        let mut bytes = self.encode();
        bytes.extend(checksum(&bytes));
        format!("{PREFIX}{}", BASE32.encode(&bytes))
    }

    /// Finds the one link in `text`, which must be for `cluster`. Only its letters and digits count,
    /// in either case. Our own links, which a reply may quote, are passed over.
    pub(crate) fn find(text: &str, cluster: &str, own: MailboxId) -> Result<Self, InvitationError> {
        if text.len() > MAX_PASTE_BYTES {
            return Err(InvitationError::TooLong);
        }
        let decodings: Vec<_> = paste::decodings(text).collect();
        let readings = decodings.iter().flat_map(|text| paste::readings(text));
        let readings: Vec<_> = readings.collect();
        let codes: BTreeSet<_> = (readings.iter().flat_map(|letters| starts(letters)))
            .filter_map(|start| start.get(..CODE_CHARS))
            .filter(|code| body(code).is_some())
            .collect();
        if codes.is_empty() {
            return Err(fault(&decodings, &readings));
        }
        let all = codes.iter().map(|code| Self::decode(code));
        let mut others = all.filter(|it| !it.as_ref().is_ok_and(|it| it.token.mailbox == own));
        // A damaged link may be the one that was meant, and the whole one a stranger's.
        let has_damaged = decodings.iter().any(|text| has_other_link(text, &codes));
        match (others.next(), others.next(), has_damaged) {
            (None, _, false) => Err(InvitationError::Own),
            (None, _, true) => Err(InvitationError::Mangled),
            (Some(only), None, false) => Some(only?)
                .filter(|invitation| invitation.cluster == cluster_tag(cluster))
                .ok_or(InvitationError::Foreign),
            _ => Err(InvitationError::Several),
        }
    }

    /// A link for a device is made for this name in place of the cluster's, so that it never passes for a friend's.
    pub(crate) fn device_scope(cluster: &str) -> String {
        format!("devices on\0{cluster}")
    }

    fn decode(code: &str) -> Result<Self, InvitationError> {
        Self::from_bytes(&body(code).ok_or(InvitationError::Mangled)?)
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self, InvitationError> {
        let mut reader = Reader::new(bytes);
        match reader.u8()? {
            FORMAT => {}
            other => return Err(InvitationError::Newer(other)),
        }
        let invitation = Self {
            cluster: reader.array()?,
            token: Token::decode(&mut reader)?,
            identity_key: reader.array()?.into(),
            prekey: reader.array()?.into(),
        };
        reader.finish()?;
        Ok(invitation)
    }

    pub(crate) fn secret(&self) -> InvitationSecret {
        blake3::derive_key("pingpong v1 invitation secret", &self.encode()).into()
    }

    /// Recognises the link, without keeping it.
    pub(crate) fn fingerprint(&self) -> [u8; 32] {
        blake3::derive_key("pingpong v1 invitation fingerprint", &self.encode())
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut bytes = vec![FORMAT];
        bytes.extend(self.cluster);
        self.token.encode(&mut bytes);
        bytes.extend(self.identity_key.as_bytes());
        bytes.extend(self.prekey.as_bytes());
        bytes
    }
}

/// Where a code may start. Redirectors rewrite the rest of the prefix in too many ways.
fn starts(letters: &str) -> impl Iterator<Item = &str> {
    let found = letters.match_indices("invite");
    let starts = found.map(|(at, word)| &letters[at + word.len()..]);
    // True of every format below 8.
    starts.filter(|start| start.starts_with('0'))
}

/// What a code holds, if its checksum is right.
fn body(code: &str) -> Option<Vec<u8>> {
    let bytes = BASE32.decode(code.as_bytes()).ok()?;
    let (body, sum) = bytes.split_last_chunk()?;
    (checksum(body) == *sum).then(|| body.into())
}

/// Whether a link starts in `text` that is not one of `codes`, whole or shortened for display.
fn has_other_link(text: &str, codes: &BTreeSet<&str>) -> bool {
    let text = text.to_ascii_lowercase();
    text.split(PREFIX).skip(1).any(|rest| {
        let code = rest.bytes().take_while(u8::is_ascii_alphanumeric);
        let code = &rest[..code.take(CODE_CHARS).count()];
        let next = codes.range(code..).next();
        code.len() >= DISTINCT_CHARS && !next.is_some_and(|whole| whole.starts_with(code))
    })
}

/// Why a text holds no link of our format.
fn fault(decodings: &[String], readings: &[String]) -> InvitationError {
    let firsts = readings.iter().filter_map(|letters| starts(letters).next());
    let mut codes = firsts.flat_map(|start| {
        (0..=start.len().min(MAX_CODE_CHARS)).map(move |length| &start[..length])
    });
    let newer = codes.find_map(|code| body(code)?.first().copied().filter(|it| *it != FORMAT));
    let has_prefix = |text: &String| text.to_ascii_lowercase().contains(PREFIX);
    let has_start = |letters: &String| letters.contains("pingponginvite0");
    match newer {
        Some(format) => InvitationError::Newer(format),
        None if decodings.iter().any(has_prefix) || readings.iter().any(has_start) => {
            InvitationError::Mangled
        }
        None => InvitationError::NotALink,
    }
}

fn cluster_tag(cluster: &str) -> [u8; 8] {
    let hash = blake3::derive_key("pingpong v1 cluster tag", cluster.as_bytes());
    std::array::from_fn(|i| hash[i])
}

fn checksum(body: &[u8]) -> [u8; CHECKSUM_BYTES] {
    let hash = blake3::hash(body);
    std::array::from_fn(|i| hash.as_bytes()[i])
}

#[cfg(test)]
mod tests {
    use pingpong_protocol::{MailboxKey, Place};

    use super::*;

    const OWN: u8 = 9;

    fn mailbox(account: u8) -> MailboxId {
        MailboxId::of_account(&[account; 32])
    }

    fn invitation_of(account: u8) -> Invitation {
        let place = Place {
            index: 7,
            generation: 2,
        };
        let token = MailboxKey([1; 32]).token(mailbox(account), place);
        Invitation::new("chat", token, [3; 32].into(), [4; 32].into())
    }

    fn invitation() -> Invitation {
        invitation_of(2)
    }

    fn error(text: &str) -> Option<InvitationError> {
        Invitation::find(text, "chat", mailbox(OWN)).err()
    }

    #[track_caller]
    fn assert_found(text: &str) {
        let found = Invitation::find(text, "chat", mailbox(OWN));
        assert_eq!(
            found.map(|it| it.to_link()),
            Ok(invitation().to_link()),
            "{text}"
        );
    }

    #[test]
    fn a_link_survives_what_pasting_does_to_it() {
        let link = invitation().to_link();
        assert_eq!(link.len(), PREFIX.len() + CODE_CHARS);
        let (head, tail) = link.split_at(70);
        for pasted in [
            link.clone(),
            format!("  {link} \r\n"),
            format!("\"{link}\""),
            format!("\u{201c}{link}\u{201d}."),
            format!("here you go: <{link}>"),
            format!("> {head}\r\n> {tail}"),
            format!("{head}\u{200b} {tail}"),
            format!("{}\n{}", &link[..4], &link[4..]),
            link.to_uppercase(),
        ] {
            assert_found(&pasted);
        }
    }

    #[test]
    fn a_link_is_found_in_whatever_a_mail_or_chat_program_puts_around_it() {
        let link = invitation().to_link();
        let encoded = link.replace(':', "%3A").replace('/', "%2f");
        let twice = encoded.replace('%', "%25");
        let everything: String = link.bytes().map(|byte| format!("%{byte:02X}")).collect();
        for pasted in [
            format!("{link}\n\nSent from my phone"),
            format!("Here is my PingPong invite: {link}"),
            format!("{link}Sent from my phone"),
            format!("A link starts with {PREFIX}, like {link}\n-- \nZoë, 100% R&D; é=ü"),
            format!("[{link}]({link})"),
            format!("[{}…]({link})", &link[..60]),
            format!("{link}<{link}>"),
            format!("<p>Hi,<br><a href=\"{link}\">my invite</a></p>"),
            format!("https://safe.example/?url={encoded}&data=05%7C02&reserved=0"),
            format!("https://one.example/?q=https%3A%2F%2Ftwo.example%2F%3Fu%3D{twice}%26x"),
            format!(
                "https://safe.example/v2/url?u={}&d=Dw",
                link.replace(':', "-3A").replace('/', "_")
            ),
            everything,
            link.replace(':', "&#58;").replace('/', "&#x2F;"),
            link.replace('/', "\\/"),
        ] {
            assert_found(&pasted);
        }
    }

    #[test]
    fn a_link_is_found_wherever_and_however_its_line_is_broken() {
        let link = invitation().to_link();
        for gap in [
            "\r\n>> ",
            "\n  AB> CD> ",
            "\n[12:01] alice: ",
            "\n12:01 <alice> ",
            "<wbr>",
            "</span><br class=\"a\">\n&gt;&nbsp;<span>",
            "&shy;&#8203;",
            "=\r\n",
            "=20\r\n=E2=80=8B",
            "<w=\r\nbr>&amp;nb=\r\nsp;",
            "%0D%0A",
            "\\r\\n\\u003e ",
            "\u{1b}[0m\n\u{1b}[4;34m",
        ] {
            for position in 1..link.len() {
                let (head, tail) = link.split_at(position);
                assert_found(&format!("Look\n{head}{gap}{tail}\nBye"));
            }
        }
    }

    #[test]
    fn of_two_different_links_neither_is_taken_unless_one_is_our_own() {
        let [link, other, own] = [2, 3, OWN].map(|account| invitation_of(account).to_link());
        let cut = &other[..100];
        for pasted in [
            format!("{link}\n> {other}"),
            format!("[{link}]({other})"),
            format!("<a href=\"{}\">{link}</a>", other.replace('/', "%2F")),
            format!("{cut}\n\n> {link}"),
        ] {
            assert_eq!(error(&pasted), Some(InvitationError::Several), "{pasted}");
        }
        assert_found(&format!("Take mine: {link}\n> {own}"));
        assert_eq!(error(&own), Some(InvitationError::Own));
        assert_eq!(
            error(&format!("{cut}\n> {own}")),
            Some(InvitationError::Mangled)
        );
    }

    #[test]
    fn text_is_searched_up_to_the_limit_and_refused_past_it() {
        let link = invitation().to_link();
        let mut text = "invite0 <&%".repeat(MAX_PASTE_BYTES / 10);
        text.replace_range(MAX_PASTE_BYTES - link.len().., &link);
        assert_eq!(error(&text), None);
        assert_eq!(error(&(text + " ")), Some(InvitationError::TooLong));
    }

    #[test]
    fn any_changed_or_missing_character_is_noticed() {
        let link = invitation().to_link();
        for position in PREFIX.len()..link.len() {
            let mut changed = link.clone().into_bytes();
            changed[position] = if changed[position] == b'a' {
                b'b'
            } else {
                b'a'
            };
            assert_eq!(
                error(str::from_utf8(&changed).unwrap()),
                Some(InvitationError::Mangled)
            );
            assert_eq!(error(&link[..position]), Some(InvitationError::Mangled));
        }
        for text in ["https://example.org", "Here is my PingPong invite: oops"] {
            assert_eq!(error(text), Some(InvitationError::NotALink));
        }
    }

    #[test]
    fn a_link_for_another_cluster_or_version_is_named_as_such() {
        let link = invitation().to_link();
        assert!(Invitation::find(&link, "other", mailbox(OWN)) == Err(InvitationError::Foreign));

        let mut newer = vec![2, 0, 0];
        newer.extend(checksum(&newer));
        let link = format!("{PREFIX}{}\n\nSent from my phone", BASE32.encode(&newer));
        assert_eq!(error(&link), Some(InvitationError::Newer(2)));
    }
}
