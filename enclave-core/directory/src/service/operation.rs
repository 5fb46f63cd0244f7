//! What one request does. Every step of every kind is always computed, and flags choose what counts.
//!
//! | Kind | First update, at the name | Second update |
//! |---|---|---|
//! | Claim | Writes the record | Removes the account's earlier name |
//! | Release | Removes the name | |
//! | Find | Reads the record | |
//! | Leave | Takes the inbox's next place | Writes the letter there |
//! | Withdraw | | Removes the letter |
//! | Collect | Reads the inbox's number and length | Reads a letter |
//!
//! Nothing here leaks.

use pingpong_directory_protocol::wire::{
    COMMITMENT_DOMAIN, Kind, LETTER_SLOTS, Outcome, STAMP_DOMAIN, reply, request, standing,
};
use pingpong_oblivious::{Flag, Word, all_equal, conceal, copy_if, keyed_hash};

use super::entries::{
    BODY, HOLDER, INBOX, LETTERS, NUMBER, OWNER, Place, STANDING, VALUE_WORDS, holder_words,
    is_held_by,
};
use super::{AccountId, Public, account::Account};
use crate::Key;

const TIME: Word = Word::new(u32::MAX as u64);

pub(super) struct Operation<'a> {
    public: &'a Public,
    id: AccountId,
    account: &'a mut Account,
    request: &'a [Word; request::WORDS],
    /// The request's kind, or a dummy's once it has been refused.
    kind: Word,
    /// The commitment to the request's proof.
    commitment: [Word; 2],
    second: Second,
    reply: [Word; reply::WORDS],
}

/// What the second update does. With no flag set, it changes nothing.
struct Second {
    key: Key,
    removes_name: Flag,
    writes_letter: Flag,
    removes_letter: Flag,
    reads_letter: Flag,
}

impl<'a> Operation<'a> {
    /// Refuses what can be refused from the account's own history, and charges its quotas.
    pub(super) fn new(
        public: &'a Public,
        (id, account): (AccountId, &'a mut Account),
        request: &'a [Word; request::WORDS],
    ) -> Self {
        account.begin(public.now, &public.policy);
        let proof = request[request::PROOF..]
            .first_chunk()
            .expect("it has four words");
        let name = &request[request::NAME..];
        let [a, b, ..] = keyed_hash(proof, &[Word::new(COMMITMENT_DOMAIN), name[0], name[1]]);
        let mut operation = Self {
            public,
            id,
            account,
            request,
            kind: request[request::KIND],
            commitment: [a, b],
            second: Second {
                key: Place::default().key(),
                removes_name: Flag::FALSE,
                writes_letter: Flag::FALSE,
                removes_letter: Flag::FALSE,
                reads_letter: Flag::FALSE,
            },
            reply: [Word::ZERO; reply::WORDS],
        };
        operation.reply[reply::FOUNDED] = Word::new(public.founded.into());
        operation.check_slot();
        operation.charge();
        operation.withdraw();
        operation
    }

    pub(super) fn name(&self) -> Key {
        Key::new(self.name_words())
    }

    /// The first update. Returns whether the name is held afterwards.
    pub(super) fn at_name(&mut self, exists: Flag, entry: &mut [Word]) -> Flag {
        let is_owner = exists & all_equal(&entry[OWNER], &self.commitment);
        let needs_owner = self.is(Kind::Release) | self.is(Kind::Collect);
        self.refuse_if(needs_owner & !is_owner, Outcome::NotYours);

        self.find(exists, entry);
        self.leave(exists, entry);
        self.collect(entry);
        let is_claimed = self.claim(exists, is_owner, entry);
        let is_released = self.is(Kind::Release);
        self.answer_if(is_released, Outcome::Released);
        (exists | is_claimed) & !is_released
    }

    pub(super) fn second_key(&self) -> Key {
        self.second.key
    }

    /// The second update. Returns whether there is an entry afterwards.
    pub(super) fn at_second_key(&mut self, exists: Flag, entry: &mut [Word]) -> Flag {
        let Second {
            removes_name,
            writes_letter,
            removes_letter,
            reads_letter,
            ..
        } = self.second;
        self.answer_if(reads_letter & exists, Outcome::Letter);
        copy_if(reads_letter, &mut self.reply[reply::BODY..], &entry[BODY]);
        copy_if(
            writes_letter,
            &mut entry[BODY],
            &self.request[request::BODY..],
        );
        let is_removed = removes_letter | removes_name & is_held_by(entry, self.id);
        (exists | writes_letter) & !is_removed
    }

    pub(super) fn into_reply(self) -> [Word; reply::WORDS] {
        self.reply
    }

    fn check_slot(&mut self) {
        let slot = self.request[request::NUMBER];
        let uses_slot = self.is(Kind::Leave) | self.is(Kind::Withdraw);
        let is_slot = slot.less_than(Word::new(LETTER_SLOTS as u64));
        self.refuse_if(uses_slot & !is_slot, Outcome::Nothing);
        // To replace a letter would show its recipient that the sender has written to somebody else.
        let is_in_use = self.account.letter(slot).is_somewhere();
        self.refuse_if(self.is(Kind::Leave) & is_in_use, Outcome::SlotInUse);
    }

    /// A letter is charged once it is left. It needs a record that was found, so it tells of no new name.
    fn charge(&mut self) {
        let finds = self.is(Kind::Find);
        let claims_another =
            self.is(Kind::Claim) & !all_equal(&self.name_words(), &self.account.name);
        let is_over = finds & self.account.finds_left.equals(Word::ZERO)
            | claims_another & self.account.claims_left.equals(Word::ZERO)
            | self.is(Kind::Leave) & self.account.letters_left.equals(Word::ZERO);
        self.refuse_if(is_over, Outcome::OverQuota);
        take_one_if(finds & !is_over, &mut self.account.finds_left);
        take_one_if(claims_another & !is_over, &mut self.account.claims_left);
    }

    fn withdraw(&mut self) {
        let (withdraws, slot) = (self.is(Kind::Withdraw), self.request[request::NUMBER]);
        self.second.removes_letter = withdraws;
        self.go_on_if(withdraws, self.account.letter(slot).key());
        self.account
            .set_letter_if(withdraws, slot, Place::default());
        self.answer_if(withdraws, Outcome::Withdrawn);
    }

    fn find(&mut self, exists: Flag, entry: &[Word]) {
        self.refuse_if(self.is(Kind::Find) & !exists, Outcome::NotFound);
        let is_found = self.is(Kind::Find);
        self.answer_if(is_found, Outcome::Found);
        self.reply_if(is_found, reply::OWNER, &entry[OWNER]);
        self.reply_if(is_found, reply::BODY, &entry[BODY]);
        self.reply_if(
            is_found,
            reply::PROVISIONAL,
            &[self.is_provisional(entry[STANDING])],
        );
    }

    /// The letter takes its sender's room, so no inbox is ever full.
    fn leave(&mut self, exists: Flag, entry: &mut [Word]) {
        let is_recipient =
            exists & all_equal(&entry[OWNER], &self.request[request::RECIPIENT..][..2]);
        self.refuse_if(self.is(Kind::Leave) & !is_recipient, Outcome::NotFound);
        let leaves = self.is(Kind::Leave);
        let place = Place {
            inbox: entry[INBOX],
            index: entry[LETTERS],
        };
        add_one_if(leaves, &mut entry[LETTERS]);
        take_one_if(leaves, &mut self.account.letters_left);
        self.account
            .set_letter_if(leaves, self.request[request::NUMBER], place);
        self.second.writes_letter = leaves;
        self.go_on_if(leaves, place.key());
        self.answer_if(leaves, Outcome::Left);
    }

    /// Nothing is removed, so each of the owner's devices can collect, and a lost reply loses nothing.
    fn collect(&mut self, entry: &[Word]) {
        let collects = self.is(Kind::Collect);
        let (inbox, end) = (entry[INBOX], entry[LETTERS]);
        let cursor = &self.request[request::CURSOR..];
        let is_current = all_equal(&cursor[..2], &[self.reply[reply::FOUNDED], inbox]);
        let mut index = is_current.select(cursor[2].min(end), Word::ZERO);
        self.second.reads_letter = collects;
        self.go_on_if(collects, Place { inbox, index }.key());

        add_one_if(index.less_than(end), &mut index);
        self.answer_if(collects, Outcome::NoLetter);
        self.reply_if(collects, reply::CURSOR, &[inbox, index]);
        self.reply_if(collects, reply::NUMBER, &[end.wrapping_sub(index)]);
    }

    /// Returns whether the claim succeeded.
    fn claim(&mut self, exists: Flag, is_owner: Flag, entry: &mut [Word]) -> Flag {
        let held = entry[STANDING];
        let (standing, may_displace) = self.judge_stamp(is_owner.select(held, Word::ZERO));
        let is_free = !exists | is_owner | may_displace & held.less_than(standing);
        self.refuse_if(self.is(Kind::Claim) & !is_free, Outcome::Taken);
        let number = self.request[request::NUMBER];
        let is_outdated = self.is(Kind::Claim) & is_owner & number.less_than(entry[NUMBER]);
        self.refuse_if(is_outdated, Outcome::Outdated);
        self.reply_if(is_outdated, reply::NUMBER, &[entry[NUMBER]]);

        let claims = self.is(Kind::Claim);
        let mut new = [Word::ZERO; VALUE_WORDS];
        new[OWNER].copy_from_slice(&self.commitment);
        new[HOLDER].copy_from_slice(&holder_words(self.id));
        (new[NUMBER], new[STANDING]) = (number, standing);
        new[INBOX] = is_owner.select(entry[INBOX], Word::new(self.public.operations));
        new[LETTERS] = is_owner.select(entry[LETTERS], Word::ZERO);
        new[BODY].copy_from_slice(&self.request[request::BODY..]);
        copy_if(claims, entry, &new);

        let (name, earlier) = (self.name_words(), self.account.name);
        self.second.removes_name = claims & !all_equal(&name, &earlier);
        self.go_on_if(self.second.removes_name, Key::new(earlier));
        copy_if(claims, &mut self.account.name, &name);

        let now = Word::new(self.public.now.into());
        let [a, b] = self.mac(&self.public.policy.receipt_key, standing, now);
        self.answer_if(claims, Outcome::Claimed);
        self.reply_if(
            claims & !is_vouched(standing),
            reply::STAMP,
            &[standing, now, a, b],
        );
        self.reply_if(claims, reply::PROVISIONAL, &[self.is_provisional(standing)]);
        claims
    }

    /// The standing of a claim whose owner has `own` already, and whether its stamp may take the name
    /// from a holder with a lower one. Refuses a bad voucher, and passes over a bad receipt.
    fn judge_stamp(&mut self, own: Word) -> (Word, Flag) {
        let Public {
            policy,
            founded,
            now,
            ..
        } = self.public;
        let (founded, now) = (Word::new((*founded).into()), Word::new((*now).into()));
        let stamp = &self.request[request::STAMP..][..4];
        let (shown, time) = (stamp[0], stamp[1]);
        let is_stamped = |key| all_equal(&self.mac(key, shown, time), &stamp[2..]);

        let is_known = policy
            .issuer_keys
            .iter()
            .fold(Flag::FALSE, |known, key| known | is_stamped(key));
        let is_in_force = !now.less_than(shown & TIME) & now.less_than(time);
        let is_voucher = is_vouched(shown) & is_known & is_in_force;
        // A receipt of this directory's own would let an owner take back a name that it has released.
        let is_receipt =
            !is_vouched(shown) & is_stamped(&policy.receipt_key) & time.less_than(founded);
        self.refuse_if(
            self.is(Kind::Claim) & is_vouched(shown) & !is_voucher,
            Outcome::BadVoucher,
        );

        if !self.is_recovering() {
            return (
                is_voucher.select(shown, Word::new(standing::FIRM) | now),
                is_voucher,
            );
        }
        let unvouched = (Word::new(standing::PROVISIONAL) | !now & TIME)
            .max(is_receipt.select(shown, Word::ZERO))
            .max(is_vouched(own).select(Word::ZERO, own));
        (is_voucher.select(shown, unvouched), is_voucher | is_receipt)
    }

    fn mac(&self, key: &[u8; 32], standing: Word, time: Word) -> [Word; 2] {
        let key = conceal(key)
            .first_chunk()
            .copied()
            .expect("it has four words");
        let ([a, b], [c, d]) = (self.name_words(), self.commitment);
        let [first, second, ..] =
            keyed_hash(&key, &[Word::new(STAMP_DOMAIN), a, b, c, d, standing, time]);
        [first, second]
    }

    fn is_recovering(&self) -> bool {
        self.public.now - self.public.founded < self.public.policy.recovery_seconds
    }

    fn is_provisional(&self, standing: Word) -> Word {
        (Flag::new(self.is_recovering()) & standing.less_than(Word::new(standing::FIRM))).to_word()
    }

    fn name_words(&self) -> [Word; 2] {
        [self.request[request::NAME], self.request[request::NAME + 1]]
    }

    fn is(&self, kind: Kind) -> Flag {
        self.kind.equals(Word::new(kind as u64))
    }

    fn refuse_if(&mut self, flag: Flag, outcome: Outcome) {
        self.answer_if(flag, outcome);
        self.kind = flag.select(Word::new(Kind::Dummy as u64), self.kind);
    }

    fn answer_if(&mut self, flag: Flag, outcome: Outcome) {
        self.reply_if(flag, reply::OUTCOME, &[Word::new(outcome as u64)]);
    }

    fn reply_if(&mut self, flag: Flag, field: usize, words: &[Word]) {
        copy_if(flag, &mut self.reply[field..][..words.len()], words);
    }

    fn go_on_if(&mut self, flag: Flag, key: Key) {
        self.second.key = Key::select(flag, key, self.second.key);
    }
}

fn is_vouched(standing: Word) -> Flag {
    (standing & !TIME).equals(Word::new(standing::VOUCHED))
}

fn add_one_if(flag: Flag, count: &mut Word) {
    *count = count.wrapping_add(flag.to_word());
}

fn take_one_if(flag: Flag, count: &mut Word) {
    *count = count.wrapping_sub(flag.to_word());
}
