// What a source sees, one method a screen.

import { randomBelow } from "./crypto.js";
import { about, actions, button, date, element, errors, labelled, paragraph, privately } from "./dom.js";
import type { Mail, Session } from "./session.js";
import { type Draft, MAX_FILE_BYTES, checkDraft, writesFor } from "./tip.js";
import { COUNT, parseWords, tokens } from "./words.js";

const WORDS_ASKED = 3;

export class Screens {
  constructor(
    private readonly root: HTMLElement,
    private readonly session: Session,
  ) {}

  /** Also forgets everything that a source has done. */
  start(): void {
    const { session } = this;
    session.clear();
    const write = button("Send a tip", this.compose.bind(this, {}), "main");
    const read = button("Check for replies", this.comeBack.bind(this));
    const state = element("p", { className: "quiet", role: "status" });
    this.show(
      "Tell us something in confidence",
      [
        paragraph("You need no account, and nothing is saved on this device."),
        paragraph(
          "Every reader’s browser sends scrambled filler from this box. A tip takes the filler’s place, " +
            "so neither the network nor either server can tell the two apart.",
        ),
        paragraph("Don’t use a device that your employer owns or manages.", "warning"),
        state,
        actions(write, read),
      ],
      () => {
        [write.disabled, read.disabled] = [session.places().length === 0, !session.board];
        const waiting = session.hasBoardFailed ? "The drop box cannot be reached just now." : "Connecting…";
        setText(state, !session.board ? waiting : write.disabled ? "No desk is taking tips just now." : "");
      },
    );
  }

  private compose(old?: Partial<Draft>): void {
    const { session } = this;
    const places = session.places();
    const options = places.map(({ card, to }) =>
      element("option", {}, to ? `${card.desk}: only ${to.name}` : card.desk),
    );
    const desk = element("select", {}, ...options);
    // Only a first tip starts at the first desk. If the last recipient is unknown or gone, the source chooses.
    if (!old || old.card) {
      desk.selectedIndex = places.findIndex(
        ({ card, to }) => card.desk === old?.card?.desk && to?.key === old.to?.key,
      );
    }
    const text = privately(element("textarea", { dir: "auto", value: old?.text ?? "" }));
    const picker = element("input", { type: "file", hidden: true });
    const [attachment, time] = [element("div", {}), paragraph("", "quiet")];
    const [error, attempt] = errors();
    let file = old?.file;

    const draft = (): Draft => {
      if (places.length === 0) throw new Error("No desk is taking tips just now.");
      if (desk.selectedIndex < 0) throw new Error("Choose who gets this tip.");
      return { ...places[desk.selectedIndex], text: text.value, file };
    };
    const estimate = attempt(() => {
      setText(time, `Sending takes ${about(session.timeOf(writesFor(draft())))}.`);
    });
    const attach = (chosen: Draft["file"]) => {
      file = chosen;
      const remove = button("Remove", attach.bind(null, undefined), "link");
      const add = button(
        `Attach a document (up to ${MAX_FILE_BYTES / 1024} KB)`,
        picker.click.bind(picker),
        "link",
      );
      const warning =
        "A document and its name can show who made or opened it, where and when. This page removes none " +
        "of that. Retyping the text is safer.";
      attachment.replaceChildren(
        ...(file
          ? [
              element("div", { className: "file" }, element("span", {}, file.name), remove),
              paragraph(warning, "warning"),
            ]
          : [add]),
      );
      estimate();
    };
    picker.onchange = async () => {
      const chosen = picker.files?.item(0);
      if (!chosen) return;
      const bytes = chosen.size <= MAX_FILE_BYTES && (await chosen.arrayBuffer().catch(() => undefined));
      picker.value = "";
      if (bytes) attach({ name: chosen.name, bytes: new Uint8Array(bytes) });
      else if (bytes === undefined) setText(error, "That document cannot be read.");
      else setText(error, `That document has ${Math.ceil(chosen.size / 1024)} KB, which is too large.`);
    };
    text.oninput = desk.onchange = estimate;
    attach(file);

    const next = attempt(() => {
      checkDraft(draft(), session.words);
      if (session.hasKeptWords) this.send(draft());
      else this.showWords(draft());
    });
    const back = session.hasKeptWords
      ? button("Back", this.mail.bind(this))
      : button("Cancel", this.start.bind(this));
    const message = labelled("Your message", text);
    message.classList.add("grow");
    this.show("Write your tip", [
      ...[labelled("To", desk), message, picker, attachment, time, error],
      actions(button(session.hasKeptWords ? "Send" : "Continue", next, "main"), back),
    ]);
  }

  private showWords(draft: Draft): void {
    this.show("Keep these words", [
      paragraph("They are your only way back to replies. Write them on paper, in this order, and hide it."),
      element("ol", { className: "words" }, ...this.session.words.map((word) => element("li", {}, word))),
      paragraph(
        "Whoever has them can read your replies and write as you. No journalist will ask for them.",
        "warning",
      ),
      actions(
        button("I have kept them", this.checkWords.bind(this, draft), "main"),
        button("Back", this.compose.bind(this, draft)),
      ),
    ]);
  }

  private checkWords(draft: Draft): void {
    const asked = new Set<number>();
    while (asked.size < WORDS_ASKED) asked.add(randomBelow(COUNT));
    const places = [...asked].sort();
    const fields = places.map(() => privately(element("input", { type: "text", autocapitalize: "none" })));
    const [error, attempt] = errors();
    const check = attempt(() => {
      const wrong = places.find(
        (place, at) => tokens(fields[at].value).join("") !== this.session.words[place],
      );
      if (wrong !== undefined) throw new Error(`That is not word ${wrong + 1}. Look at what you wrote down.`);
      this.send(draft);
    });
    for (const field of fields) {
      field.onkeydown = (event) => {
        if (event.key === "Enter") check();
      };
    }
    this.show("Check your words", [
      paragraph("Type these from your note, so that you know that it works."),
      ...places.map((place, at) => labelled(`Word ${place + 1}`, fields[at])),
      error,
      actions(button("Send", check, "main"), button("Show them again", this.showWords.bind(this, draft))),
    ]);
  }

  private send(draft: Draft): void {
    const { session } = this;
    session.send(draft);
    session.hasKeptWords = true;
    const bar = element("progress", { ariaLabel: "Sent so far" });
    const [left, trouble] = [paragraph(""), element("p", { className: "error", role: "alert" })];
    const advice =
      "Your tip leaves in small parts, at the pace of every reader’s filler. Keep this page open. If you stop, it may still arrive.";
    const stop = actions(button("Stop and clear", this.start.bind(this)));
    this.show("Sending", [bar, left, paragraph(advice), trouble, stop], () => {
      if (!session.sending) {
        this.mail();
        return;
      }
      const { writes, waiting, hasFailed } = session.sending;
      if (hasFailed) {
        this.notSent(draft);
        return;
      }
      [bar.max, bar.value] = [writes, writes - waiting];
      const rest = session.hasTrouble ? "" : ` The rest takes ${about(session.timeOf(waiting))}.`;
      setText(left, `${writes - waiting} of ${writes} parts are sent.${rest}`);
      setText(
        trouble,
        session.hasTrouble ? "The drop box is not confirming anything just now. Still trying." : "",
      );
    });
  }

  private notSent(draft: Draft): void {
    this.show("Your tip may not have arrived", [
      paragraph(
        "The drop box refused too many of its parts, so the sending has stopped. Enough of them may have arrived all the same, so keep your words.",
        "warning",
      ),
      paragraph(
        "A bad connection can cause this. So can a server that is testing whether you are a source, and it " +
          "learns a little each time. It is safer to try on another day, or from another network.",
      ),
      actions(
        button("Back to your tip", this.compose.bind(this, draft), "main"),
        button("Finish and clear", this.start.bind(this)),
      ),
    ]);
  }

  private comeBack(): void {
    const field = privately(element("textarea", { rows: 4, autocapitalize: "none" }));
    const [error, attempt] = errors();
    const open = attempt(() => {
      this.session.words = parseWords(field.value);
      this.session.hasKeptWords = true;
      this.mail();
    });
    this.show("Check for replies", [
      paragraph(
        "Every reader has already downloaded all replies, scrambled. Your words open yours, and stay on this page.",
      ),
      labelled(`Your ${COUNT} words`, field),
      error,
      actions(button("Open", open, "main"), button("Cancel", this.start.bind(this))),
    ]);
  }

  private mail(): void {
    const { session } = this;
    const list = element("div", {
      className: "mail grow",
      tabIndex: 0,
      role: "log",
      ariaLabel: "Tips and replies",
    });
    let [board, mail]: [unknown, Mail | undefined] = [undefined, undefined];
    const again = () => {
      this.compose(mail?.place);
    };
    const buttons = actions(
      button("Write again", again, "main"),
      button("Finish and clear", this.start.bind(this)),
    );
    this.show("Your tips and replies", [list, buttons], () => {
      if (board === session.board) return;
      const old = mail;
      [board, mail] = [session.board, session.mail()];
      // Drawing the same again would lose the reader's place.
      if (JSON.stringify(old) !== JSON.stringify(mail))
        list.replaceChildren(...mailItems(mail, session.receiptTime));
    });
  }

  private show(title: string, content: Node[], update: () => void = () => undefined): void {
    const hadFocus = document.hasFocus();
    const heading = element("h1", { tabIndex: -1 }, title);
    this.root.replaceChildren(heading, ...content);
    // Never at first, when it would take the focus from the article.
    if (hadFocus) heading.focus({ preventScroll: true });
    this.session.onChange = update;
    update();
  }
}

/** Leaves the same text alone, which a screen reader would read again. */
function setText(place: HTMLElement, text: string): void {
  if (place.textContent !== text) place.textContent = text;
}

function mailItems({ tips, replies }: Mail, receiptTime: number): HTMLElement[] {
  const item = (className: string, head: string, text: string) =>
    element("section", { className }, element("h2", {}, head), element("p", { dir: "auto" }, text));
  const wait = `A receipt takes ${about(receiptTime)} if a journalist is online.`;
  const comeBack = "Come back with your words, and send it again if none has come in a few days.";
  const tipItems = tips.map(({ stamp, desk, holders }) => {
    const name = `Tip ${(stamp.serial % 0x10000).toString(16).toUpperCase().padStart(4, "0")} to ${desk}`;
    return holders.length > 0
      ? item(
          "confirmed",
          `${name}: confirmed`,
          `Received by ${holders.join(", ")}. Written after ${date(stamp.written)}.`,
        )
      : item(
          "warning",
          `${name}: unconfirmed`,
          `Both servers have it, but no journalist has it yet. ${wait} ${comeBack}`,
        );
  });
  const replyItems = replies.map((it) =>
    item("reply", `${it.from} (${it.desk}), ${date(it.written)}`, it.text),
  );
  if (tips.length + replies.length === 0) {
    return [item("warning", "Unconfirmed", `There is no receipt for these words. ${wait} ${comeBack}`)];
  }
  // What needs attention comes first, since only a few items fit.
  const those = (className: string) => tipItems.filter((it) => it.className === className);
  const none = replies.length > 0 ? [] : [paragraph("There is no reply yet.", "quiet")];
  return [...those("warning"), ...replyItems.reverse(), ...those("confirmed"), ...none];
}
