<?php
// An ordinary PHP app with its sessions in Redis. harness/stacks.py describes its pages.
// usage: SETUP=NAME php -S ADDRESS app.php, where NAME.php chooses the session handler.

// PHP only warns when it cannot lock, read or write a session.
set_error_handler(function (int $level, string $message) {
    if (error_reporting() & $level) { // Not one that a library has silenced with @.
        throw new ErrorException($message, 0, $level);
    }
}, E_WARNING | E_NOTICE);

function page(string $name, string $argument = ""): string
{
    session_start();
    switch ($name) {
        case "login":
            session_regenerate_id(true);
            $_SESSION = ["user" => $argument, "cart" => "empty", "visits" => 0];
            return "welcome";
        case "logout":
            session_destroy();
            return "goodbye";
        case "browse":
            return $_SESSION["views"] = ($_SESSION["views"] ?? 0) + 1;
    }
    if (!isset($_SESSION["user"])) {
        return "nobody";
    }
    switch ($name) {
        case "cart":
            $_SESSION["cart"] = $argument;
            return "saved";
        case "pay":
            stream_get_contents(fsockopen("127.0.0.1", (int) $argument));
            $_SESSION["cart"] = "paid";
            return "saved";
        case "whoami":
            return "$_SESSION[user]:$_SESSION[cart]";
        case "visit":
            usleep(10_000); // Time for another request to read the same count, unless locked out.
            return ++$_SESSION["visits"];
    }
}

require __DIR__ . "/" . getenv("SETUP") . ".php";
if ($_SERVER["REQUEST_URI"] === "/store") {
    exit((string) store_port());
}
$body = page(...explode("/", substr($_SERVER["REQUEST_URI"], 1)));
session_write_close();
echo $body;
