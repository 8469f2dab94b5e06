// Runs in the tab where someone signed in again. It tells the waiting tabs, and then closes this one.
new BroadcastChannel("zolva.sign-in").postMessage(null);
window.close();
