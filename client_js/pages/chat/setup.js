/** What the hub wrote into the page. @param {string} name */
const setting = (name) => document.querySelector(`meta[name=${name}]`)?.getAttribute("content") ?? "";

export const product = setting("application-name");
export const tokenUrl = setting("token-url");
export const tenantClaim = setting("tenant-claim");
export const isDev = tokenUrl === "/dev/token";
/** In bytes. Without a file store it is 0. */
export const largestFile = Number(setting("largest-file"));
