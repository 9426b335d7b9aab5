/** @import {Client, FileEntry} from "../../src/index.js" */
import { button, byId, el, fill, icon, toast } from "../dom.js";
import { iconButton } from "./controls.js";
import { largestFile } from "./setup.js";
import { Unsent } from "./unsent.js";
import { explain, size, words } from "./words.js";

const LARGEST_PREVIEWED = 10e6;
const PREVIEW_HEIGHT = 320;

/**
 * A stored file, which a click downloads.
 * @param {FileEntry} entry
 * @param {Client} client
 */
export function drawFile({ file, name, media_type, size: bytes }, client) {
  async function download() {
    const href = URL.createObjectURL(await client.download(file));
    el("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  const item = el(
    "li",
    {},
    button("chip", download, icon("file"), el("span", "clip", name), el("small", {}, size(bytes))),
  );
  if (/^image\/(png|jpeg|gif|webp|avif)$/.test(media_type) && bytes <= LARGEST_PREVIEWED) {
    // Without its picture, it is still a file to download.
    client
      .download(file)
      .then(drawPicture)
      .then(
        (picture) => item.prepend(picture),
        () => {},
      );
  }
  return item;
}

/** On a canvas, as the page's policy lets images come only from the hub's own files. @param {Blob} image */
async function drawPicture(image) {
  const bitmap = await createImageBitmap(image);
  const scale = Math.min(1, PREVIEW_HEIGHT / bitmap.height, (3 * PREVIEW_HEIGHT) / bitmap.width);
  const canvas = el("canvas", {
    width: Math.ceil(scale * bitmap.width),
    height: Math.ceil(scale * bitmap.height),
  });
  canvas.getContext("2d")?.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  return canvas;
}

/** @typedef {{name: string, entry?: FileEntry}} Attachment It has its `entry` once it is uploaded. */

/** The files that will go with the next message. They come by the button, by pasting, or by dropping. */
export class Attachments {
  #client;
  #unsent;

  /**
   * @param {Client} client
   * @param {() => Unsent} unsent Gives the open conversation's.
   */
  constructor(client, unsent) {
    this.#client = client;
    this.#unsent = unsent;
    const picker = byId("picker", HTMLInputElement);
    byId("attach").hidden = !largestFile;
    byId("attach").onclick = () => picker.click();
    picker.onchange = () => {
      this.#add(picker.files);
      picker.value = "";
    };
    byId("message").onpaste = (event) => {
      // What is copied from a spreadsheet comes as text, and as a picture of it.
      if (!event.clipboardData?.getData("text/plain")) this.#add(event.clipboardData?.files);
    };
    const mark = (/** @type {boolean} */ isOver) => byId("composer").classList.toggle("dropping", isOver);
    document.ondragover = (event) =>
      void (mark(Boolean(event.dataTransfer?.types.includes("Files"))) && event.preventDefault());
    document.ondragleave = () => void mark(false);
    document.ondrop = (event) => {
      mark(false);
      if (event.dataTransfer?.files.length) event.preventDefault();
      this.#add(event.dataTransfer?.files);
    };
  }

  show() {
    const chips = this.#unsent().attachments.map((it) => {
      const remove = iconButton("close", words.removeFile(it.name), () => detach(it));
      const state = el("small", {}, it.entry ? size(it.entry.size) : words.uploading);
      return el(
        "li",
        "chip",
        icon(it.entry ? "file" : "spinner"),
        el("span", "clip", it.name),
        state,
        remove,
      );
    });
    fill(byId("attachments"), ...chips);
  }

  /** @param {FileList | null} [files] */
  #add(files) {
    for (const file of files ?? []) {
      if (!largestFile) toast(words.takesNoFiles);
      else if (file.size > largestFile) toast(words.fileTooLarge(file.name, size(largestFile)));
      else this.#upload(file);
    }
  }

  /** The user may be in another conversation by the time that it ends. @param {File} file */
  async #upload(file) {
    /** @type {Attachment} */
    const attachment = { name: file.name };
    this.#unsent().restore("", [attachment]);
    try {
      attachment.entry = await this.#client.upload(file);
      Unsent.holding(attachment)?.save();
    } catch (error) {
      toast(words.notAttached(file.name, explain(error)));
      detach(attachment);
    }
  }
}

/** @param {Attachment} attachment */
function detach(attachment) {
  const unsent = Unsent.holding(attachment);
  unsent?.attachments.splice(unsent.attachments.indexOf(attachment), 1);
  unsent?.save();
}
