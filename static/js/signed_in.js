// The tab in which someone signed in again: tell the tabs that are waiting, and get out of the way.
new BroadcastChannel("zolva.sign-in").postMessage(null);
window.close();
