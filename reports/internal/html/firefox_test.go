package html

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"iotrace/internal/testenv"
)

// probe runs inside the page, since Firefox does not speak Chromium's protocol. dump writes to Firefox's stdout.
const probe = `
const say = (result) => dump("probe: " + result + "\n");
addEventListener("error", (event) => say(event.message));
addEventListener("unhandledrejection", (event) => say(event.reason));
new MutationObserver(() => {
  addEventListener("hashchange", () => {
    const drawn = [...document.querySelectorAll(".chart canvas")].filter((canvas) =>
      canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean));
    say(drawn.length + " charts, " + document.querySelector("#choice strong").textContent);
  });
  document.querySelector("#slowest button").click();
}).observe(document.querySelector("main"), { attributes: true });`

func TestPageInFirefox(t *testing.T) {
	t.Parallel()
	testenv.RequireTools(t, "firefox-esr")
	hash := sha256.Sum256([]byte(probe))
	allowed := "script-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "' "
	page := bytes.Replace(render(t, checkpoint(), defaultLimits), []byte("script-src "), []byte(allowed), 1)
	page = bytes.Replace(page, []byte("</footer>"), []byte("</footer><script>"+probe+"</script>"), 1)

	home := t.TempDir()
	settings := `user_pref("browser.dom.window.dump.enabled", true);`
	if err := os.WriteFile(filepath.Join(home, "user.js"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	firefox := exec.CommandContext(ctx, "firefox-esr", "--headless", "--no-remote", "--profile", home,
		"file://"+save(t, page))
	firefox.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	// Firefox gets no network, and all its processes end with the first.
	firefox.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}},
	}
	output, err := firefox.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	err = firefox.Start()
	testenv.Require(t, err == nil, "starting Firefox in namespaces of its own: %v", err)
	defer func() {
		stop()
		_ = firefox.Wait() // It was killed.
	}()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if got, found := strings.CutPrefix(lines.Text(), "probe: "); found {
			if want := "6 charts, 860 ms in 9 calls"; got != want {
				t.Errorf("after a click on the slowest rank: %q, want %q", got, want)
			}
			return
		}
	}
	t.Error("the page was never drawn")
}
